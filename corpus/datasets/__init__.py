"""Ready-made corpora."""
