"""A corpus, its priors and its chains as plain arrays. Nothing here knows a factor."""
