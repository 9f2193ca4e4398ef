"""Streaming sentiment for social media posts, on Kafka."""
