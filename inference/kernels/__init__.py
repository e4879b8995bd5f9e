"""Compiled building blocks that samplers and results share."""
