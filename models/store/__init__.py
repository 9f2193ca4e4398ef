"""The model folder: finding, reading and writing it."""
