"""What moodstream writes: results, scored posts, windows and alerts."""
