"""The partially collapsed sampler, whose single chain spreads over threads and machines."""
