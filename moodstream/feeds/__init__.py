"""Posts as users supply them: the record classes, their limits, and the file readers."""
