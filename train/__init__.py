"""Training and evaluation. Start at `python -m train.run --help`."""
