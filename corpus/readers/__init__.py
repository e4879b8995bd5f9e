"""Read documents from files."""
