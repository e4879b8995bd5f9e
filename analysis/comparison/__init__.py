"""Fit several variants alike, and tell their differences from noise."""
