"""Predict responses, and say what each topic adds to them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.results.classification import by_class, class_moments
from crosstopic.inference.results.posterior.intervals import across_chains, tail_of
from crosstopic.inference.results.posterior.pooling import PooledView
from crosstopic.inference.results.unseen import infer_shares
from crosstopic.inference.results.view import ChainView
from crosstopic.inference.structure.factors.response import Response
from crosstopic.inference.structure.model import Floats, Structure, Unseen
from crosstopic.models.internal import Indices

_DRAWS_OF_ONE_SWEEP, _DRAWS_OF_A_CHAIN = 100, 40


def response_of(structure: Structure) -> Response:
    """Return a structure's response, or say that it has none."""
    if structure.response is None:
        raise CrosstopicError("this fit has no response; fit a supervised model such as MLSLDA")
    response: Response = structure.response
    return response


def check_options(structure: Structure, interval: float | None, center: bool) -> None:
    """Refuse a fit that predicts nothing, and options that do not apply to it."""
    if structure.labels is None:
        response_of(structure)
    elif interval is not None or center:
        raise CrosstopicError(
            "interval and center apply to responses; for labels, see predict_proba"
        )


def shares_by_chain(
    views: list[ChainView], unseen: Unseen, spread_senses: bool, num_sweeps: int, seed: int
) -> Iterator[Floats]:
    """Yield the (document, topic) shares that each chain's η applies to."""
    for view in views:
        topics = with_senses_spread(view) if spread_senses else view
        yield infer_shares(topics, unseen, num_sweeps=num_sweeps, seed=seed, smooth=False)


def predicted_responses(
    views: list[ChainView],
    shares: Iterable[Floats],
    interval: float | None,
    centered: Indices | None,
) -> Any:
    """Pool the chains' predictions from their shares.

    ``centered`` are the documents' languages, if each language is to have the training mean.
    """
    response, by_chain = response_of(views[0].structure), []
    tail = None if interval is None else tail_of(interval, "interval")
    for view, own in zip(views, shares, strict=True):
        mean, spread = response.predictive_moments(view.tallies, view.parameters, own)
        for language in () if centered is None else np.unique(centered):
            mean[centered == language] -= mean[centered == language].mean()
        by_chain.append((mean, spread + view.parameters["sigma2"]))
    means, variances = (np.array(each) for each in zip(*by_chain, strict=True))
    if tail is None:
        return response.on_own_scale(means.mean(axis=0))
    lower, upper = (mixture_quantile(means, variances, at) for at in (tail, 1 - tail))
    columns = {"prediction": means.mean(axis=0), "lower": lower, "upper": upper}
    return pd.DataFrame({name: response.on_own_scale(values) for name, values in columns.items()})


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


def coefficient_table(
    corpus: Corpus, view: PooledView | ChainView, interval: float
) -> pd.DataFrame:
    """Return η's mean, deviation and interval: over all chains' kept sweeps, or given one sweep."""
    tail = tail_of(interval, "interval")
    if isinstance(view, PooledView):
        means, variances = np.stack(
            [_chain_moments(view, chain) for chain in range(len(view.lasts))], 1
        )
    else:
        means, variances = _eta_moments(view, _DRAWS_OF_ONE_SWEEP)[:, None]
    deviation, lower, upper = across_chains(means, variances, tail)
    columns = {"eta": means.mean(axis=0), "sd": deviation, "lower": lower, "upper": upper}
    if view.structure.labels is not None:
        return by_class(corpus, view.structure.labels, columns)
    return (
        pd.DataFrame(columns).rename_axis("topic").iloc[np.argsort(-columns["eta"], kind="stable")]
    )


def _chain_moments(view: PooledView, chain: int) -> Floats:
    """Return η's mean and variance over a chain's kept sweeps, with its topics matched."""
    size = -(-_DRAWS_OF_A_CHAIN // max(1, len(view.lasts[chain].chain.sums.draws)))
    moments = np.array([_eta_moments(draw, size) for _, draw in view.draws(chain)])
    means, variances = moments[:, :, view.matching[chain]].swapaxes(0, 1)
    return np.array([means.mean(axis=0), means.var(axis=0) + variances.mean(axis=0)])


def _eta_moments(view: ChainView, num_draws: int) -> Floats:
    """Return η's mean and variance given one sweep. Only the labels' η must be drawn for that."""
    if view.structure.labels is not None:
        return class_moments(view, num_draws)
    response = response_of(view.structure)
    eta, variance = response.predictive_moments(
        view.tallies, view.parameters, np.eye(view.num_topics)
    )
    return np.array([response.on_own_scale(eta), response.deviation**2 * variance])
