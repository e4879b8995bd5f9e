"""Linear support vector machines on topic shares, with their C cross-validated."""

from typing import Any

import numpy as np

from crosstopic.inference.structure import Floats
from crosstopic.models.tokens import Indices

NUM_FOLDS = 5
_COSTS = (0.1, 1.0, 10.0, 100.0)
_INNER_FOLDS = 3
_MOST_FOR_TUNING = 3_000


def equal_weights(kinds: Indices) -> Floats:
    """Return (row,) weights with a mean of 1, under which each kind has the same total."""
    _, inverse, sizes = np.unique(kinds, return_inverse=True, return_counts=True)
    return np.asarray(len(kinds) / (len(sizes) * sizes[inverse]))


def tuned_classifier(
    features: Floats, labels: Indices, groups: Indices, weights: Floats, seed: int
) -> Any:
    """Fit a `LinearSVC` whose C has the least weighted error in cross-validation on these rows."""
    folds = _folds(labels, groups, _INNER_FOLDS * -(-len(labels) // _MOST_FOR_TUNING), seed)
    errors = np.zeros(len(_COSTS))
    for fold in range(_INNER_FOLDS):  # the folds past these only thin out a large sample
        train, test = (folds < _INNER_FOLDS) & (folds != fold), folds == fold
        if not test.any() or len(np.unique(labels[train])) < 2:
            continue
        for position, cost in enumerate(_COSTS):
            machine = _fitted(cost, features[train], labels[train], weights[train])
            errors[position] += weights[test] @ (machine.predict(features[test]) != labels[test])
    return _fitted(_COSTS[int(np.argmin(errors))], features, labels, weights)


def language_accuracy(features: Floats, languages: Indices, groups: Indices, seed: int) -> float:
    """Return the cross-validated balanced accuracy at telling two languages' rows apart."""
    folds, right = _folds(languages, groups, NUM_FOLDS, seed), np.zeros(len(languages))
    for fold in np.unique(folds):
        train, test = folds != fold, folds == fold
        weights = equal_weights(languages[train])
        machine = tuned_classifier(features[train], languages[train], groups[train], weights, seed)
        right[test] = machine.predict(features[test]) == languages[test]
    return float(np.average(right, weights=equal_weights(languages)))


def _folds(labels: Indices, groups: Indices, num_folds: int, seed: int) -> Indices:
    """Deal whole groups to folds, label by label. Unlike scikit-learn's, this allows rare labels."""
    distinct, inverse = np.unique(groups, return_inverse=True)
    kinds = np.bincount(inverse, labels) / np.bincount(inverse)
    order = np.lexsort((np.random.default_rng(seed).random(len(distinct)), kinds))
    return np.asarray((np.argsort(order) % num_folds)[inverse])


def _fitted(cost: float, features: Floats, labels: Indices, weights: Floats) -> Any:
    from sklearn.svm import LinearSVC

    # The primal solver draws nothing, and needs few steps however large C is.
    return LinearSVC(C=cost, dual=False, random_state=0).fit(features, labels, weights)
