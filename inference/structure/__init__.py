"""A model and its chains as plain arrays."""
