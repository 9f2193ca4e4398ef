"""The Kafka worker: a Faust shell around the scoring pipeline."""
