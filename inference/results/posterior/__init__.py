"""Means and intervals over the later sweeps of all chains."""
