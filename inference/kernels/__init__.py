"""Compiled sweeps over plain arrays."""
