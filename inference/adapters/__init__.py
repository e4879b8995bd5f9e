"""NumPyro, Pyro, scikit-learn and MALLET."""
