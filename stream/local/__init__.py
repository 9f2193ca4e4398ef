"""Real Kafka and Redis on loopback, for trying moodstream and for its tests."""
