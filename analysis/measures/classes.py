"""How well a model of labels classifies test documents, and how true its probabilities are."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.analysis.measures.definition import Score, Trial
from crosstopic.corpus import CrosstopicError
from crosstopic.inference.internal import Floats, fit_state
from crosstopic.models.internal import Indices, label_keys

_BINS = 10


def accuracy(trial: Trial) -> Score:
    """Return the share of right labels. The baseline always names the commonest training class."""
    rows, truth = _labelled(trial)
    trained = _labels(trial).values
    commonest = np.bincount(trained[trained >= 0]).argmax()
    right = trial.probabilities[rows[trial.is_target]].argmax(axis=1) == truth
    return trial.mean(right, rows, baseline=float(np.mean(truth == commonest)))


def calibration(trial: Trial) -> Score:
    """Return the `calibration_error` of the predicted labels."""
    rows, truth = _labelled(trial)
    table = trial.probabilities[rows[trial.is_target]]
    return calibration_error(table.max(axis=1), table.argmax(axis=1) == truth)


def calibration_error(confidence: Floats, right: NDArray[np.bool_]) -> Score:
    """Return the mean gap between confidence and accuracy, in ten bins of equally many documents.

    Chance alone leaves a gap, so the baseline is what true probabilities would get.
    """
    edges = np.quantile(confidence, np.arange(1, _BINS) / _BINS)
    bins = np.searchsorted(edges, confidence)
    gaps = np.abs(np.bincount(bins, confidence - right))
    by_chance = np.sqrt(2 / np.pi * np.bincount(bins, confidence * (1 - confidence)))
    return Score(float(gaps.sum() / len(right)), float(by_chance.sum() / len(right)))


def _labels(trial: Trial) -> Any:
    return fit_state(trial.result).structure.labels


def _labelled(trial: Trial) -> tuple[NDArray[np.bool_], Indices]:
    """Return the target's labelled documents, and their classes: -1 for one that the fit lacks."""
    keys, known = label_keys(trial.test), _labels(trial).keys
    rows = trial.is_target & pd.notna(keys)
    truth = pd.Index(known, dtype=object).get_indexer(pd.Index(keys[rows], dtype=object))
    if not (truth >= 0).any():
        raise CrosstopicError(
            f"no test document in {trial.target} has a class of the fit, such as {known[0]!r:.40}"
        )
    return rows, truth
