"""How often the intervals of `effects` hold a planted effect, and flag one of pure noise."""

import argparse
import itertools
import warnings
from collections import defaultdict
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy import optimize, special

from crosstopic.analysis import effects
from crosstopic.analysis.covariates import regression
from crosstopic.corpus import Corpus, read_documents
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


def matched(result, phi):
    """Return the fit's number for each planted topic."""
    words = [int(word[2:]) for word in result.corpus.vocabulary["en"]]
    alike = np.sqrt(phi[:, words]) @ np.sqrt(result.topic_word("en")).T
    return optimize.linear_sum_assignment(alike, maximize=True)[1]


def judged(result, phi, truth):
    """Return for each planted topic whether its effect is covered, and whether noise is flagged."""
    table, own = effects(result, FORMULA).set_index(["term", "topic"]), matched(result, phi)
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


def coverage(options):
    """Independent documents, under the true priors and under the defaults."""
    tables, ratios = [], []
    for seed, (name, kind) in enumerate(options.corpora * list(KINDS.items())):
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


def grouped(seed, kind):
    """Return 30 groups of 20 documents, the topics, and the true effect of `party` on each.

    `party` and `null` are constant within a group, and only the first has an effect.
    """
    generator = np.random.default_rng(seed)
    phi = generator.dirichlet(np.full(WORDS, 0.05), TOPICS)
    means = special.softmax(generator.normal(0, 0.6, (2, TOPICS)), axis=1)
    parties, nulls = (generator.permutation(np.arange(30) % 2) for _ in range(2))
    rows = []
    for group, (party, null) in enumerate(zip(parties, nulls, strict=True)):
        own = {"lang": "en", "party": "ab"[party], "null": "ab"[null]}
        centre = generator.dirichlet(8 * means[party])
        original = generator.choice(WORDS, 60, p=centre @ phi)
        for _ in range(20):
            words = original
            if kind == "speakers":
                theta = generator.dirichlet(4 * centre + 1e-3)
                words, own["speaker"] = generator.choice(WORDS, 60, p=theta @ phi), group
            elif kind == "near copies":
                words = np.append(original[:-5], generator.integers(WORDS, size=5))
            rows.append({**own, "tokens": [f"en{word}" for word in words]})
    return pd.DataFrame(rows), phi, means[1] - means[0]


def both_ways(result, column):
    """Yield a column's effects at the defaults, and with every document taken as independent."""
    yield "default", effects(result, column).query("term != 'Intercept'")
    with mock.patch.object(regression, "same_texts", lambda corpus: np.arange(len(corpus))):
        table = effects(result, column, cluster="id")
    yield "independent", table.query("term != 'Intercept'")


def excludes_zero(table):
    return ((table.lower > 0) | (table.upper < 0)).to_numpy()


def dependence(options):
    """Speakers and copies: false alarms, and how often a real effect is held and is found."""
    rows = []
    for seed, kind in enumerate(3 * options.corpora * ["speakers", "copies", "near copies"]):
        documents, phi, truth = grouped(seed, kind)
        result = fit(LDA(TOPICS), Corpus(documents), num_sweeps=200, seed=seed, progress=False)
        own = matched(result, phi)
        for (way, null), (_, party) in zip(
            both_ways(result, "null"), both_ways(result, "party"), strict=True
        ):
            party = party.iloc[own]
            found = excludes_zero(party) & (party.estimate * truth > 0)
            figures = {
                "false alarms": excludes_zero(null),
                "covered": ((party.lower <= truth) & (truth <= party.upper)).to_numpy(),
                "found, of 0.1 or more": np.where(np.abs(truth) >= 0.1, found, np.nan),
            }
            rows.append(pd.DataFrame(figures).assign(kind=kind, way=way))
    print(pd.concat(rows).groupby(["kind", "way"], sort=False).mean().round(3))


def speeches(options):
    """False alarms on real speeches, whose speakers are each given 40 parties at random."""
    generator, names = np.random.default_rng(0), [f"random{number}" for number in range(40)]
    for lang in ("en", "es", "nl"):
        rows = read_documents(options.data / "corpora" / "parlspeech" / f"{lang}.jsonl.gz")
        speakers = pd.factorize(rows.speaker)[0]
        parties = generator.choice(["a", "b"], (speakers.max() + 1, len(names)))[speakers]
        corpus = Corpus(rows.join(pd.DataFrame(parties, columns=names)), min_df=3)
        result, alarms = fit(LDA(15), corpus, num_sweeps=300, progress=False), defaultdict(list)
        for name in names:
            for way, table in both_ways(result, name):
                alarms[way].append(excludes_zero(table))
            alarms["by name"].append(excludes_zero(effects(result, name, cluster="speaker")[1::2]))
        rates = ", ".join(f"{way} {np.mean(each):.3f}" for way, each in alarms.items())
        cluster = effects(result, names[0]).get("cluster", ["nothing"])[0]
        print(f"{lang}, clustered by {cluster}: {rates}", flush=True)


def main():
    parts = {each.__name__: each for each in (coverage, dependence, speeches)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the real corpora, for speeches")
    parser.add_argument("--corpora", type=int, default=14, help="of each kind, in coverage")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.only:
        if name != "speeches" or options.data:
            parts[name](options)


if __name__ == "__main__":
    main()
