"""Predict class labels, and say what each topic adds to each class."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import special

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.results.view import ChainView
from crosstopic.inference.structure.factors.labels import ClassLabels
from crosstopic.inference.structure.model import Floats, Structure

_PREDICTION_DRAWS = 20
_DRAWN: WeakKeyDictionary[ChainView, dict[int, Floats]] = WeakKeyDictionary()


def labels_of(structure: Structure) -> ClassLabels:
    """Return a structure's labels, or say that it has none."""
    if structure.labels is None:
        raise CrosstopicError("this fit has no classes; fit MLSLDA with target='label'")
    labels: ClassLabels = structure.labels
    return labels


def class_probabilities(
    corpus: Corpus, views: list[ChainView], shares: Iterable[Floats]
) -> pd.DataFrame:
    """Average over the chains and their draws of η, given each one's (document, topic) shares."""
    classes, total = labels_of(views[0].structure).classes(corpus), np.zeros(())
    for view, own in zip(views, shares, strict=True):
        draws = _eta_draws(view, _PREDICTION_DRAWS)
        total = total + sum(special.softmax(own @ eta, axis=1) for eta in draws) / len(draws)
    return pd.DataFrame(total / len(views), columns=pd.Index(classes, name="label"))


def class_moments(view: ChainView, size: int) -> Floats:
    """Return the (topic, class) mean and variance of ``size`` draws of η, less its class mean."""
    draws = _eta_draws(view, size)
    draws = draws - draws.mean(axis=2, keepdims=True)
    return np.array([draws.mean(axis=0), draws.var(axis=0)])


def by_class(corpus: Corpus, labels: ClassLabels, columns: dict[str, Floats]) -> pd.DataFrame:
    """Return (topic, class) columns as a table: class by class, the highest η first."""
    classes = pd.Index(labels.classes(corpus))
    topics = np.argsort(-columns["eta"], axis=0, kind="stable").T.ravel()
    numbers = np.repeat(np.arange(len(classes)), len(columns["eta"]))
    rows = pd.MultiIndex(
        [classes, range(len(columns["eta"]))], [numbers, topics], names=["label", "topic"]
    )
    return pd.DataFrame({name: each[topics, numbers] for name, each in columns.items()}, rows)


def _eta_draws(view: ChainView, size: int) -> Floats:
    """Return (draw, topic, class) η given a chain's topics, the same at every call."""
    drawn = _DRAWN.setdefault(view, {})
    if size not in drawn:
        # The kept sweeps of a chain have one generator, but differ in η.
        own = np.ascontiguousarray(view.parameters["eta"]).view(np.uint64).sum()
        generator = np.random.default_rng([view.chain.generator, int(own)])
        labels = labels_of(view.structure)
        drawn[size] = labels.eta_draws(view.tallies, view.parameters, size, generator)
    return drawn[size]
