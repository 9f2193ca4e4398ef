"""Following a live feed into the input topic."""
