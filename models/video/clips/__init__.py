"""From a raw video or audio file to AB-GRU's inputs, for serving and training alike."""
