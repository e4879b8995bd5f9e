"""Documents, text pipelines and lexicons."""
