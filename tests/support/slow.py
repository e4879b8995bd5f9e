"""The test files that start first, in order, so that no worker is left with a long one at the end.

The first compiles every collapsed kernel. The next few need none of those, so the other workers
later find them in the cache instead of compiling them at the same time.
"""

SLOW = [
    "test_kernels.py",
    "test_programs.py",
    "test_partial.py",
    "test_real_lexicons.py",
    "test_encoder.py",
    "test_public_sampling.py",
    "test_docs.py",
    "test_examples.py",
    "test_cluster.py",
    "test_hyperparameters.py",
    "test_comparison.py",
    "test_report.py",
    "test_real_data.py",
    "test_mcmc.py",
    "test_pyro.py",
    "test_contract.py",
]
