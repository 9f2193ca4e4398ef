"""Pretrained encoders from the Hugging Face hub."""
