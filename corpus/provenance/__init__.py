"""Where an object came from: the call that made it, and the files that the call read."""
