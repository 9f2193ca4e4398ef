"""The video model: AB-GRU over words, voice and picture, and the reading of clips."""
