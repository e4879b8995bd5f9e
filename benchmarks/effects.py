"""How often the intervals of `effects` hold a planted effect, and flag one of pure noise."""

import argparse
import itertools
import warnings

import numpy as np
import pandas as pd
from scipy import optimize, special

from crosstopic.analysis import effects
from crosstopic.corpus import Corpus
from crosstopic.inference import fit
from crosstopic.models import LDA, PLTM

TOPICS, WORDS, GROUPS, FORMULA = 5, 200, 400, "party + noise"
# A document's tokens, the total of its prior, and the concentration of a topic's words.
KINDS = {"distinct topics": (40, 2.0, 0.05), "short documents": (15, 2.0, 0.05)}
KINDS["overlapping topics"] = (40, 2.0, 0.2)


def planted(seed, length, total, concentration):
    """Return linked documents, the English topics, and the true effect of `party` on each."""
    generator = np.random.default_rng(seed)
    phi = generator.dirichlet(np.full(WORDS, concentration), (2, TOPICS))
    means = special.softmax(generator.normal(0, 0.4, (2, TOPICS)), axis=1)
    rows = []
    for link, party in enumerate(generator.integers(2, size=GROUPS)):
        theta = generator.dirichlet(total * means[party])
        own = {"link": link, "party": "ab"[party], "noise": generator.normal()}
        for lang, topics in zip(("en", "de"), phi, strict=True):
            words = generator.choice(WORDS, length, p=theta @ topics)
            rows.append({**own, "lang": lang, "tokens": [f"{lang}{word}" for word in words]})
    return pd.DataFrame(rows), phi[0], means[1] - means[0]


def judged(result, phi, truth):
    """Return for each planted topic whether its effect is covered, and whether noise is flagged."""
    words = [int(word[2:]) for word in result.corpus.vocabulary["en"]]
    alike = np.sqrt(phi[:, words]) @ np.sqrt(result.posterior.topic_word("en")).T
    own = optimize.linear_sum_assignment(alike, maximize=True)[1]
    table = effects(result, FORMULA).set_index(["term", "topic"])
    party, noise = (table.loc[term].loc[own] for term in ("party[T.b]", "noise"))
    return pd.DataFrame(
        {
            "covered": ((party.lower <= truth) & (truth <= party.upper)).to_numpy(),
            "noise flagged": ((noise.lower > 0) | (noise.upper < 0)).to_numpy(),
        }
    )


def narrowing(documents, seed, priors):
    """Return the intervals' widths with each document's exact translation, over those without."""
    english = documents[documents.lang == "en"]
    translated = english.tokens.map(lambda words: [f"de{word[2:]}" for word in words])
    both = pd.concat([english, english.assign(lang="de", tokens=translated)], ignore_index=True)
    widths, topics = [], []
    for model, each in ((LDA(TOPICS, **priors), english), (PLTM(TOPICS, **priors), both)):
        result = fit(model, Corpus(each), num_sweeps=200, seed=seed, progress=False)
        table = effects(result, FORMULA).query("term != 'Intercept'")
        widths.append((table.upper - table.lower).to_numpy().reshape(TOPICS, -1))
        topics.append(np.sqrt(result.posterior.topic_word("en")))
    own = optimize.linear_sum_assignment(topics[0] @ topics[1].T, maximize=True)[1]
    return (widths[1][own] / widths[0]).ravel()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=int, default=14, help="of each kind")
    count, tables, ratios = parser.parse_args().corpora, [], []
    warnings.simplefilter("ignore")
    for seed, (name, kind) in enumerate(count * list(KINDS.items())):
        documents, phi, truth = planted(seed, *kind)
        corpus, true = Corpus(documents), {"alpha": kind[1] / TOPICS, "beta": kind[2]}
        for priors, formula in itertools.product((true, {}), (None, FORMULA)):
            model = PLTM(TOPICS, prevalence=formula, **priors)
            result = fit(model, corpus, num_sweeps=200, seed=seed, progress=False)
            about = {"priors": "true" if priors else "default", "prevalence": bool(formula)}
            tables.append(judged(result, phi, truth).assign(kind=name, **about))
        if seed < 2 * len(KINDS):
            ratios.extend(narrowing(documents, seed, true))
    table = pd.concat(tables)
    for keys in (["priors", "prevalence"], ["priors", "kind"]):
        print(table.groupby(keys)[["covered", "noise flagged"]].mean().round(3))
    print("Widths with translations, over without:", np.sort(ratios).round(2))


if __name__ == "__main__":
    main()
