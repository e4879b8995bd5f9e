"""The compiled collapsed sweeps. docs/kernels.md says how they work."""
