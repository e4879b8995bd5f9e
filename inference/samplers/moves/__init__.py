"""Updates that follow a sweep, whichever sampler made it."""
