"""Matplotlib figures of fits and of measures."""
