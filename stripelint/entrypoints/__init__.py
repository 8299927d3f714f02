"""What to run, and how its framework would run it."""
