"""Predict responses, and say what each topic adds to them."""

from dataclasses import replace

import numpy as np
from scipy import special

from crosstopic.corpus import CrosstopicError
from crosstopic.inference.results.posterior.intervals import across_chains
from crosstopic.inference.results.posterior.pooling import PooledView
from crosstopic.inference.results.view import ChainView
from crosstopic.inference.structure.factors.response import Response
from crosstopic.inference.structure.model import Floats, Structure


def response_of(structure: Structure) -> Response:
    """Return a structure's response, or say that it has none."""
    if structure.response is None:
        raise CrosstopicError("this fit has no response; fit a supervised model such as MLSLDA")
    response: Response = structure.response
    return response


def with_senses_spread(view: ChainView) -> ChainView:
    """Keep a chain's topics, but spread each word's tokens of a topic over all the word's concepts.

    The data hardly says which of its senses a frequent word has, so in a long chain the word comes
    to favour one sense in each topic, at random. Its other translations then learn nothing of that
    topic. Here a sense's share follows the root of how common its translations are.
    """
    forest, words = view.structure.forest, view.layout.tokens.words
    if forest.is_flat:
        return view
    num_paths = np.diff(forest.word_paths)
    tokens = (np.bincount(words, minlength=len(num_paths)) / num_paths)[forest.path_words]
    last_steps = forest.path_steps[1:] - 1
    concepts = forest.step_edges[last_steps - forest.edge_emits[forest.step_edges[last_steps]]]
    in_language = np.unique(
        concepts * len(forest.languages) + forest.path_languages, return_inverse=True
    )[1]
    foreign = (
        np.bincount(concepts, tokens)[concepts] - np.bincount(in_language, tokens)[in_language]
    )
    ends = np.append(0, np.cumsum(np.sqrt(np.maximum(foreign, 1e-6))))
    # Steps of the golden ratio fall evenly on a word's paths, where random points would clump.
    points = np.empty(len(words))
    points[np.lexsort((view.chain.topics, words))] = np.arange(len(words)) * (5**0.5 - 1) / 2 % 1
    first, stop = forest.word_paths[words], forest.word_paths[words + 1]
    paths = np.searchsorted(ends, ends[first] + points * (ends[stop] - ends[first]), "right") - 1
    paths = np.clip(paths, first, stop - 1).astype(np.uint32)
    return ChainView(view.layout, replace(view.chain, paths=paths))


def mixture_quantile(means: Floats, variances: Floats, probability: float) -> Floats:
    """Return a quantile of the equal mixture of Normals along the first axis, by bisection."""
    deviations = np.sqrt(variances)
    own = means + deviations * special.ndtri(probability)
    low, high = own.min(axis=0), own.max(axis=0)
    for _ in range(50):
        middle = (low + high) / 2
        below = special.ndtr((middle - means) / deviations).mean(axis=0) < probability
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return np.asarray((low + high) / 2)


def pooled_coefficients(view: PooledView, tail: float) -> dict[str, Floats]:
    """Return η's mean, deviation and interval over the kept sweeps of all chains."""
    means, variances = [], []
    for chain, own in enumerate(view.matching):
        moments = np.array([eta_moments(draw) for _, draw in view.draws(chain)])[:, :, own]
        means.append(moments[:, 0].mean(axis=0))
        variances.append(moments[:, 0].var(axis=0) + moments[:, 1].mean(axis=0))
    return coefficient_columns(np.array(means), np.array(variances), tail)


def coefficient_columns(means: Floats, variances: Floats, tail: float) -> dict[str, Floats]:
    """Return the columns of `Fit.coefficients` from η's (chain, topic) moments."""
    deviation, lower, upper = across_chains(means, variances, tail)
    return {"eta": means.mean(axis=0), "sd": deviation, "lower": lower, "upper": upper}


def eta_moments(view: ChainView) -> Floats:
    """Return η's (topic,) mean and variance given one sweep, on the responses' own scale."""
    response = response_of(view.structure)
    eta, variance = response.predictive_moments(
        view.tallies, view.parameters, np.eye(view.num_topics)
    )
    return np.array([response.on_own_scale(eta), response.deviation**2 * variance])
