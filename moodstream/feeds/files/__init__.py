"""Users' files, streamed as records."""
