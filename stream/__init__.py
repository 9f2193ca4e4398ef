"""The service: scoring pipeline, Kafka worker, local services and command line."""
