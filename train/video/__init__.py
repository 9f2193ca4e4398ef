"""Training AB-GRU, for words, voice and picture."""
