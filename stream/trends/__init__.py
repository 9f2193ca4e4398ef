"""Sentiment by watched term over time, and alerts when it shifts."""
