"""The `Fit`, and what can be read from its chains."""
