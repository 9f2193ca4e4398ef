"""The post model: MLFC over a text and an image backbone."""
