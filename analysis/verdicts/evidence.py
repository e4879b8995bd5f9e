"""Gather the evidence on transfer from a source to each target."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.analysis.measures.classifiers import held_out_risks
from crosstopic.analysis.measures.domain_adaptation import (
    check_labels,
    check_sizes,
    chosen_documents,
)
from crosstopic.analysis.measures.inputs import Languages, topic_shares
from crosstopic.analysis.measures.quality import FIELD, retrieval_hits, segregation
from crosstopic.analysis.measures.ties import common_links
from crosstopic.analysis.measures.word_pairs import Pairs
from crosstopic.analysis.notes import Notes
from crosstopic.analysis.verdicts.grades import Classifier, Evidence, Retrieval
from crosstopic.analysis.verdicts.held_out import HeldOut
from crosstopic.analysis.verdicts.topics import alignment, mean_similarity
from crosstopic.corpus import Corpus, Encoder
from crosstopic.inference import Fit
from crosstopic.inference.internal import sweep_estimate, topic_estimate

_SWEEPS = 100


def gathered(
    result: Fit,
    languages: Languages,
    unseen: HeldOut,
    notes: Notes,
    *,
    pairs: Pairs | None = None,
    encoder: Encoder | None = None,
    labels: Iterable[Any] | None = None,
    chain: int | None = None,
    seed: int = 0,
) -> tuple[Evidence, pd.DataFrame]:
    """Return the evidence on one target, and the table of `alignment` that is part of it."""
    source, target = languages
    between: dict[str, Any] = {"source": source, "target": target, "chain": chain}
    unread = bool(unseen.unread.intersection(languages))
    has_links = unseen.both is not None and len(common_links(unseen.both, languages))
    documents = unseen.both if has_links and not unread else None
    judge = partial(alignment, result, **between, seed=seed)
    with_given = partial(judge, pairs=pairs, documents=documents, encoder=encoder)
    topics = notes.attempt("transfer", f"use of the given evidence for {target}", with_given)
    topics = judge() if topics is None else topics
    shared = topics[topics["verdict"] == "shared"]
    evidence = replace(
        _of_the_model(result, languages, chain),
        similarity=float(mean_similarity(topics).iloc[0]),
        basis=topics["evidence"].iloc[0],
        shared_topics=len(shared),
        shared_tokens=float((shared["share_source"] + shared["share_target"]).sum() / 2),
        segregation=segregation(result, **between),
        unread=unread,
    )
    if (test := unseen.test) is not None:
        search = partial(_retrieval, result, test, between, seed)
        classify = partial(_classifier, result, test, languages, labels, chain, seed)
        evidence = replace(
            evidence,
            retrieval=notes.attempt("transfer", f"retrieval for {target}", search),
            classifier=notes.attempt("adaptation", f"classifier for {target}", classify),
        )
    return evidence, topics


def _of_the_model(result: Fit, languages: Languages, chain: int | None) -> Evidence:
    estimate, corpus = sweep_estimate(result, chain), result.corpus
    tokens = estimate.language_topic_counts().sum(axis=1)[
        list(map(corpus.languages.index, languages))
    ]
    faults = (factor.advice(estimate.layout) for factor in estimate.structure.factors)
    return Evidence(
        *languages,
        ties=estimate.transfer_levels
        + ("seeds",) * (estimate.structure.words.seed_words is not None),
        num_topics=result.num_topics,
        tokens_per_topic=float(tokens.min() / result.num_topics),
        linked_share=float(
            np.mean(np.bincount(estimate.structure.groups)[estimate.structure.groups] > 1)
        ),
        prior_faults=tuple(filter(None, faults)),
    )


def _retrieval(result: Fit, test: Corpus, between: dict[str, Any], seed: int) -> Retrieval:
    hits = retrieval_hits(result, test, **between, seed=seed)
    links = hits.index.nunique()
    return Retrieval(float(hits.mean()), links, hits.attrs["in_field"], min(links, FIELD))


def _classifier(
    result: Fit,
    test: Corpus,
    languages: Languages,
    labels: Iterable[Any] | None,
    chain: int | None,
    seed: int,
) -> Classifier | None:
    rows, listing = chosen_documents(test.documents, languages, labels)
    known = listing["label"].notna().to_numpy()
    rows, codes = rows[known], pd.factorize(listing["label"][known])[0]
    sides = (listing["lang"][known] == languages[1]).to_numpy(np.int64)
    if len(np.unique(sides)) < 2:
        return None
    groups = test.document_groups[rows]
    check_sizes(sides, groups, languages, "labelled test documents")
    check_labels(codes, sides == 0, languages[0])
    shares = topic_shares(topic_estimate(result, chain), test, rows, num_sweeps=_SWEEPS, seed=seed)
    source_error, target_error = held_out_risks(shares, codes, sides, groups, seed).tolist()
    own = codes[sides == 1], codes[sides == 0]
    baselines = [float(1 - np.bincount(each).max() / len(each)) for each in own]
    return Classifier(target_error, source_error, baselines[0], baselines[1], min(map(len, own)))
