"""The `moodstream` command."""
