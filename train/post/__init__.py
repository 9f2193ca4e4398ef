"""Training MLFC, for text and images."""
