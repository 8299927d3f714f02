"""What schemas and migrations say about unique keys, read in the order in which they run."""
