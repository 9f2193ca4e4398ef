"""Whisper: timed words from speech, and features of the voice."""
