"""Predict a model's target for unseen documents, and say what each topic adds to it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import collected_warnings
from crosstopic.inference.arrays.priors import Floats
from crosstopic.inference.arrays.schedule import Unseen
from crosstopic.inference.factors.target import Target
from crosstopic.inference.results.classifier import Classifier, training_rows
from crosstopic.inference.results.pool import PooledEstimate
from crosstopic.inference.results.posterior import across_chains, tail_of
from crosstopic.inference.results.sweep import SweepEstimate
from crosstopic.inference.results.unseen import infer_shares
from crosstopic.inference.structure import Structure

_DRAWS_TO_PREDICT, _DRAWS_OF_ONE_SWEEP, _DRAWS_OF_A_CHAIN = 20, 100, 40
_SWEEPS_TO_LEARN = 15


def target_of(structure: Structure) -> Target:
    """Return a structure's target, or say that it has none."""
    if structure.target is None:
        raise CrosstopicError("this fit has no response; fit a supervised model such as MLSLDA")
    return structure.target


def predictors(
    sweeps: list[SweepEstimate], unseen: Unseen, spread_senses: bool, num_sweeps: int, seed: int
) -> Iterator[tuple[Any, Floats]]:
    """Yield each chain's posterior of η, and the (document, topic) shares that it applies to."""
    for sweep in sweeps:
        topics = with_senses_spread(sweep) if spread_senses else sweep
        shares = infer_shares(topics, unseen, num_sweeps=num_sweeps, seed=seed, smooth=False)
        yield sweep.eta_posterior(target_of(sweep.structure), _DRAWS_TO_PREDICT), shares


def classifier_of(corpus: Corpus, sweeps: list[SweepEstimate], spread_senses: bool) -> Classifier:
    """Learn a classifier from the fit's documents, read as if they were unseen."""
    structure = sweeps[0].structure
    assert structure.labels is not None
    classes = structure.labels.values
    own = Unseen.of(corpus, training_rows(structure.tokens.lengths, classes))
    with collected_warnings():  # the fit has given those about its documents
        chains = predictors(sweeps, own, spread_senses, _SWEEPS_TO_LEARN, seed=0)
        by_topics = structure.labels.probabilities(chains)
    return Classifier.of(own.tokens, structure.forest.word_offsets, classes[own.sources], by_topics)


def coefficient_table(
    corpus: Corpus, estimate: PooledEstimate | SweepEstimate, interval: float
) -> pd.DataFrame:
    """Return η's mean, deviation and interval: over all chains' kept sweeps, or given one sweep."""
    tail = tail_of(interval, "interval")
    if isinstance(estimate, PooledEstimate):
        by_chain = [_chain_moments(estimate, chain) for chain in range(len(estimate.lasts))]
        means, variances = np.stack(by_chain, 1)
    else:
        means, variances = _eta_moments(estimate, _DRAWS_OF_ONE_SWEEP)[:, None]
    deviation, lower, upper = across_chains(means, variances, tail)
    columns = {"eta": means.mean(axis=0), "sd": deviation, "lower": lower, "upper": upper}
    return target_of(estimate.structure).coefficient_table(corpus, columns)


def _chain_moments(estimate: PooledEstimate, chain: int) -> Floats:
    """Return η's mean and variance over a chain's kept sweeps, with its topics matched."""
    size = -(-_DRAWS_OF_A_CHAIN // max(1, len(estimate.lasts[chain].chain.sums.draws)))
    moments = np.array([_eta_moments(draw, size) for _, draw in estimate.draws(chain)])
    means, variances = moments[:, :, estimate.matching[chain]].swapaxes(0, 1)
    return np.array([means.mean(axis=0), means.var(axis=0) + variances.mean(axis=0)])


def _eta_moments(sweep: SweepEstimate, num_draws: int) -> Floats:
    target = target_of(sweep.structure)
    return target.eta_moments(sweep.eta_posterior(target, num_draws))


def with_senses_spread(sweep: SweepEstimate) -> SweepEstimate:
    """Keep a chain's topics, but spread each word's tokens of a topic over all the word's concepts.

    The data hardly says which of its senses a frequent word has, so in a long chain the word comes
    to favour one sense in each topic, at random. Its other translations then learn nothing of that
    topic. Here a sense's share follows the root of how common its translations are.
    """
    forest, words = sweep.structure.forest, sweep.layout.tokens.words
    if forest.is_flat:
        return sweep
    num_paths = forest.word_paths[1:] - forest.first_topical_paths
    tokens = (np.bincount(words, minlength=len(num_paths)) / num_paths)[forest.path_words]
    concepts = forest.path_concepts
    in_language = np.unique(
        concepts * len(forest.languages) + forest.path_languages, return_inverse=True
    )[1]
    foreign = (
        np.bincount(concepts, tokens)[concepts] - np.bincount(in_language, tokens)[in_language]
    )
    ends = np.append(0, np.cumsum(np.sqrt(np.maximum(foreign, 1e-6))))
    # Steps of the golden ratio fall evenly on a word's paths, where random points would clump.
    points = np.empty(len(words))
    points[np.lexsort((sweep.chain.topics, words))] = np.arange(len(words)) * (5**0.5 - 1) / 2 % 1
    first, stop = forest.first_topical_paths[words], forest.word_paths[words + 1]
    paths = np.searchsorted(ends, ends[first] + points * (ends[stop] - ends[first]), "right") - 1
    paths = np.clip(paths, first, stop - 1).astype(np.uint32)
    paths = np.where(forest.is_background[sweep.chain.paths], sweep.chain.paths, paths)
    return SweepEstimate(sweep.structure, replace(sweep.chain, paths=paths))
