"""Markov chain transitions: sweeps over the tokens, and the moves between them."""
