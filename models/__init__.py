"""MLFC, its backbones and preprocessing, and the model folder format."""
