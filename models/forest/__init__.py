"""Dirichlet forests, and how a lexicon becomes one."""
