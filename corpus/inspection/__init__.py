"""What was read, what looks wrong with it, and how to fit it."""
