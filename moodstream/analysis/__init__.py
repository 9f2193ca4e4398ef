"""Pure functions on posts and counts: alerts, themes and periods."""
