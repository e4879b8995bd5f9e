"""One module for each factor of the joint density."""
