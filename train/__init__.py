"""Training and evaluation. Start at `moodstream train --help`."""
