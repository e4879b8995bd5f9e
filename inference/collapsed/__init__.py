"""The collapsed Gibbs sampler and its kernels. docs/kernels.md says how they work."""
