"""Choose the number of topics."""
