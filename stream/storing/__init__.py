"""Carrying scored posts from the workers, through Kafka, into a store."""
