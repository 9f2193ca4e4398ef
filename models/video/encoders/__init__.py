"""From words, sound and frames to the features that AB-GRU reads."""
