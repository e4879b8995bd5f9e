"""Linear support vector machines on topic shares, with their C cross-validated."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosstopic.inference.internal import Floats
from crosstopic.models.internal import Indices

NUM_FOLDS = 5
_COSTS = (0.1, 1.0, 10.0, 100.0)
_INNER_FOLDS = 3
_MOST_FOR_TUNING = 3_000


class Classifier:
    """A classifier of classes 0, 1, ..., and one for each class against the rest.

    Each takes the C of least weighted error in cross-validation on the training rows, with a
    group's rows kept in one fold. A `LinearSVC` is itself one machine for each class against the
    rest, so a single fit for each C serves them all.
    """

    def __init__(
        self,
        features: Floats,
        labels: Indices,
        *,
        groups: Indices,
        weights: Floats,
        num_classes: int,
        seed: int,
    ) -> None:
        self._num_classes = num_classes
        folds = _folds(labels, groups, _INNER_FOLDS * -(-len(labels) // _MOST_FOR_TUNING), seed)
        errors = np.zeros((len(_COSTS), num_classes + 1))
        for fold in range(_INNER_FOLDS):  # the folds past these only thin out a large sample
            train, test = (folds < _INNER_FOLDS) & (folds != fold), folds == fold
            if not test.any() or len(np.unique(labels[train])) < 2:
                continue
            for position, cost in enumerate(_COSTS):
                machine = _fitted(cost, features[train], labels[train], weights[train])
                errors[position] += weights[test] @ self._wrong(
                    machine, features[test], labels[test]
                )
        self.costs = [_COSTS[position] for position in errors.round(9).argmin(axis=0)]
        self._machines = {
            cost: _fitted(cost, features, labels, weights) for cost in set(self.costs)
        }

    def predict(self, features: Floats) -> Indices:
        """Return each row's class."""
        return np.asarray(self._machines[self.costs[-1]].predict(features))

    def risks(self, features: Floats, labels: Indices) -> Floats:
        """Return the error of each class against the rest and, last, that of `predict`."""
        by_cost = {
            cost: self._wrong(machine, features, labels).mean(axis=0)
            for cost, machine in self._machines.items()
        }
        return np.array([by_cost[cost][task] for task, cost in enumerate(self.costs)])

    def _wrong(self, machine: Any, features: Floats, labels: Indices) -> NDArray[np.bool_]:
        scores = features @ machine.coef_.T + machine.intercept_
        if scores.shape[1] == 1:
            scores = np.hstack([-scores, scores])
        claims = np.zeros((len(labels), self._num_classes), bool)
        claims[:, machine.classes_] = scores > 0
        by_class = claims != (labels[:, None] == np.arange(self._num_classes))
        return np.column_stack([by_class, machine.classes_[scores.argmax(axis=1)] != labels])


def equal_weights(kinds: Indices) -> Floats:
    """Return (row,) weights with a mean of 1, under which each kind has the same total."""
    _, inverse, sizes = np.unique(kinds, return_inverse=True, return_counts=True)
    return np.asarray(len(kinds) / (len(sizes) * sizes[inverse]))


def language_accuracy(features: Floats, languages: Indices, groups: Indices, seed: int) -> float:
    """Return the cross-validated balanced accuracy at telling language 0 from language 1."""
    folds, right = _folds(languages, groups, NUM_FOLDS, seed), np.zeros(len(languages))
    for fold in np.unique(folds):
        train, test = folds != fold, folds == fold
        classifier = Classifier(
            features[train],
            languages[train],
            groups=groups[train],
            weights=equal_weights(languages[train]),
            num_classes=2,
            seed=seed,
        )
        right[test] = classifier.predict(features[test]) == languages[test]
    return float(np.average(right, weights=equal_weights(languages)))


def held_out_risks(
    features: Floats, labels: Indices, sides: Indices, groups: Indices, seed: int
) -> Floats:
    """Return the cross-validated error, in languages 0 and 1, of a `Classifier` that learns 0.

    A group stays in one fold, so no document is tested after its translation was learned.
    """
    folds, wrong = _folds(labels, groups, _INNER_FOLDS, seed), np.ones(len(labels))
    for fold in np.unique(folds):
        train, test = (folds != fold) & (sides == 0), folds == fold
        if len(np.unique(labels[train])) > 1:
            classifier = Classifier(
                features[train],
                labels[train],
                groups=groups[train],
                weights=np.ones(train.sum()),
                num_classes=labels.max() + 1,
                seed=seed,
            )
            wrong[test] = classifier.predict(features[test]) != labels[test]
    return np.asarray(np.bincount(sides, wrong) / np.bincount(sides))


def _folds(labels: Indices, groups: Indices, num_folds: int, seed: int) -> Indices:
    """Deal whole groups to folds, label by label. A label may be rarer than the folds."""
    distinct, inverse = np.unique(groups, return_inverse=True)
    kinds = np.bincount(inverse, labels) / np.bincount(inverse)
    order = np.lexsort((np.random.default_rng(seed).random(len(distinct)), kinds))
    return np.asarray((np.argsort(order) % num_folds)[inverse])


def _fitted(cost: float, features: Floats, labels: Indices, weights: Floats) -> Any:
    from sklearn import config_context
    from sklearn.svm import LinearSVC

    # Cross-validation makes many small fits, whose checks would cost more than they do.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        # The primal solver draws nothing, and needs few steps however large C is.
        return LinearSVC(C=cost, dual=False, random_state=0).fit(features, labels, weights)
