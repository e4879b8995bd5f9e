"""Corpora that are drawn from a known number of topics."""

import numpy as np
import pandas as pd


def planted(num_topics, groups, length, alpha, beta, seed, languages=("en", "de"), words=500):
    generator = np.random.default_rng(seed)
    theta, rows = generator.dirichlet(np.full(num_topics, alpha), groups), []
    for lang in languages:
        phi = generator.dirichlet(np.full(words, beta), num_topics)
        for group, chances in enumerate(theta @ phi):
            drawn = generator.choice(words, max(2, generator.poisson(length)), p=chances)
            rows.append({"lang": lang, "link": str(group), "tokens": [f"w{n}" for n in drawn]})
    return pd.DataFrame(rows)
