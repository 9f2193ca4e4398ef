"""Kafka's clients, and what a record carries besides its value."""
