"""The saved format and its migrations."""
