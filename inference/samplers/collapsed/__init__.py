"""The collapsed Gibbs sampler and its kernels."""
