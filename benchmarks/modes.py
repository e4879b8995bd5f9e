"""Measure swaps, pooling and anchoring, for docs/figures.md.

    python benchmarks/modes.py DATA [--parts links unlinked threshold reviews trials]

The documents are the English and German ones of debian-descriptions, but for the part
``reviews``, which has XQuAD's 240 links and 1,500 reviews of webis-cls10.
"""

import argparse
import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import paper_data
from modes_split_merge import split_merge
from sklearn.model_selection import cross_val_score
from sklearn.svm import LinearSVC

from crosstopic.analysis.comparison.splits import keep_links, linked
from crosstopic.corpus import Corpus, read_lexicon
from crosstopic.inference import Fit, fit
from crosstopic.inference.internal import fit_state, move_counts
from crosstopic.models import PLTM, WordTransfer

TOPICS = 50


def show(name, **figures):
    print(
        f"{name}:", ", ".join(f"{what} {value:.3f}" for what, value in figures.items()), flush=True
    )


def pairs_of(documents, split):
    """Return a split's linked English documents, and then their partners in the same order."""
    documents = documents[documents.split == split]
    return documents[linked(documents)].sort_values(["lang", "link"], ascending=[False, True])


def with_links(documents, count):
    return Corpus(keep_links(documents[documents.split == "train"], count, "en", "de", seed=0))


def muse(data):
    return read_lexicon(data / "lexicons" / "muse" / "en-de.dict.gz")


def retrieved(shares):
    english, german = np.split(np.sqrt(shares), 2)
    return np.mean((german @ english.T).argmax(axis=1) == np.arange(len(german)))


def last_sweeps(result, pairs):
    chains = range(result.num_chains)
    return np.mean([retrieved(result.transform(pairs, chain=chain)) for chain in chains])


def log_joint(result):
    return result.log_joint.mean() / result.corpus.num_tokens


def show_retrieval(name, result, pairs):
    pairs, transform = result.corpus.encode(pairs), result.transform
    show(name, one_chain=last_sweeps(result, pairs), default=retrieved(transform(pairs)))
    for anchored in (False, True) if result.forest.is_flat else (False,):
        pooled, apart = (
            transform(pairs, anchored=anchored, side_by_side=by) for by in (False, True)
        )
        show(f"  {anchored=}", pooled=retrieved(pooled), side_by_side=retrieved(apart))
    print(f"  {result.posterior.recurring.sum()} topics recur;", move_counts(fit_state(result)))


def show_repair(model, result):
    """Give each German topic of a chain another number, and sweep 50 times."""
    run = fit_state(result)
    chain, german = run.chains[0], (result.corpus.tokens().lang == "de").to_numpy()
    topics = np.where(german, (chain.topics + 1) % TOPICS, chain.topics)
    permuted = Fit(replace(run, chains=(replace(chain, topics=topics),)))
    options = {"init": permuted, "num_sweeps": 50, "num_chains": 1}
    show(
        "  log joint",
        before=result.log_joint[0] / result.corpus.num_tokens,
        deviation=float(result.trace.log_joint[0, -20:].std()) / result.corpus.num_tokens,
        permuted=log_joint(permuted),
        without_moves=log_joint(fit(model, result.corpus, moves="none", **options)),
        with_moves=log_joint(fit(model, result.corpus, **options)),
    )


def links(documents, data):
    corpus = with_links(documents, 314)
    for model in (PLTM(TOPICS), WordTransfer(TOPICS, muse(data))):
        result = fit(model, corpus)
        show_retrieval(f"{type(model).__name__}, 314 links", result, pairs_of(documents, "test"))
        show_repair(model, result)


def unlinked(documents, data):
    few = paper_data.low_resource(data).query("split == 'train'")
    for name, train in (("300 pairs and the rest", few), ("300 pairs alone", few[linked(few)])):
        show_retrieval(name, fit(PLTM(TOPICS), Corpus(train)), pairs_of(documents, "test"))


def threshold(documents, data):
    """Weigh what anchoring gains across languages against what it loses within English."""
    pairs = pairs_of(documents, "reference")
    labels = pairs.label.to_numpy(str)[: len(pairs) // 2]
    for count in (25, 100, 314, 1200, 2500):
        result = fit(PLTM(TOPICS), with_links(documents, count), num_sweeps=400, num_chains=1)
        for anchored in (False, True):
            shares = result.transform(pairs, anchored=anchored, num_sweeps=20)
            english = np.sqrt(shares[: len(labels)])
            classifier = LinearSVC(dual=False).fit(english[::2], labels[::2])
            accuracy = classifier.score(english[1::2], labels[1::2])
            show(f"{count} links, {anchored=}", retrieval=retrieved(shares), accuracy=accuracy)


def reviews(_, data):
    """Classify new reviews by their shares, where the only links are about other things."""
    links, both = (paper_data.read(data, name, "de") for name in ("xquad", "webis-cls10"))
    both = both.sample(frac=1, random_state=0).assign(id="review " + both.id)
    for languages, size in itertools.product((["en"], ["en", "de"]), (20, 50)):
        own = both[both.lang.isin(languages)].groupby("split")
        train, new = (own.get_group(split).head(1500) for split in ("train", "test"))
        result, figures = fit(PLTM(size), Corpus(pd.concat([links, train]), min_df=3)), {}
        for name, anchored in (("default", None), ("anchored", True), ("unanchored", False)):
            shares = np.sqrt(result.transform(new, anchored=anchored))
            scores = [
                cross_val_score(LinearSVC(dual=False), shares[rows], new.label.iloc[rows]).mean()
                for rows in new.groupby("lang").indices.values()
            ]
            figures[name] = np.mean(scores)
        show(f"reviews in {' and '.join(languages)}, K = {size}", **figures)


def trials(documents, data):
    corpus, pairs = with_links(documents, 314), pairs_of(documents, "reference")
    model = PLTM(TOPICS, alpha=1.0, beta=0.01)
    plain, start = fit(model, corpus, num_sweeps=600), "auto"
    for beta in (0.08, 0.04, 0.02):
        start = fit(replace(model, beta=beta), corpus, num_sweeps=100, init=start)
    annealed = fit(model, corpus, num_sweeps=300, init=start)
    for name, result in (("plain", plain), ("annealed", annealed)):
        pooled = retrieved(result.transform(pairs))
        spread = result.log_joint.std(ddof=1) / corpus.num_tokens
        figures = {"one_chain": last_sweeps(result, pairs), "posterior": pooled}
        show(name, log_joint=log_joint(result), deviation=spread, **figures)

    owners, generator = corpus.tokens().document.to_numpy(), np.random.default_rng(0)
    words = fit_state(plain).structure.layout.tokens.words
    tokens = corpus.document_groups[owners], words, corpus.document_languages[owners]
    alpha, beta = (float(plain.parameters()[name]) for name in ("alpha", "beta"))
    sums = beta * np.array([len(corpus.vocabulary[lang]) for lang in corpus.languages])
    for result in (fit(model, corpus, num_sweeps=20, num_chains=1), plain):
        state = result.assignments[0].copy(), tokens, TOPICS, (alpha, beta, sums), generator
        tries = pd.DataFrame([split_merge(*state) for _ in range(1000)], columns=["ratio", "made"])
        name = f"1,000 split-merge moves after {result.num_sweeps} sweeps"
        show(name, accepted=tries.made.sum(), best_log_ratio=tries.ratio.max())


def main():
    parts = {each.__name__: each for each in (links, unlinked, threshold, reviews, trials)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    documents = paper_data.read(options.data, "debian-descriptions", "de")
    for name in options.parts:
        parts[name](documents, options.data)


if __name__ == "__main__":
    main()
