"""Numbers that judge a fit: transfer, bounds, coherence, retrieval and ratings."""
