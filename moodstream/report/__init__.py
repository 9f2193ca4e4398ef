"""`moodstream report`: from scored posts to one page."""
