"""Whether the chains have settled, and whether they agree."""
