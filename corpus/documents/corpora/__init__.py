"""Readers of corpora with a layout of their own: folders, MALLET, OPUS and Wikipedia."""
