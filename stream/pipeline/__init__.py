"""From a post to its result. The worker and `moodstream score` share all of it."""
