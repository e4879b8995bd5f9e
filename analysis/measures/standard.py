"""The standard measures. One entry of `STANDARD` puts a measure in every table, plot and page."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.analysis.measures.classes import accuracy, calibration
from crosstopic.analysis.measures.classifiers import language_accuracy
from crosstopic.analysis.measures.definition import Measure, Score, Trial
from crosstopic.analysis.measures.domain_adaptation import (
    check_labels,
    check_sizes,
    label_classifier,
)
from crosstopic.analysis.measures.inputs import language_pair, quiet_posterior
from crosstopic.analysis.measures.quality import diversity, retrieval_hits, segregation
from crosstopic.analysis.measures.similarity import FEWEST, mean_by_pairs, translations_of
from crosstopic.analysis.measures.ties import Ties
from crosstopic.corpus import CrosstopicError
from crosstopic.inference.internal import (
    Floats,
    completion_scores,
    crosslingual_scores,
    topic_estimate,
)
from crosstopic.models.internal import Indices, document_lengths

_SAME_LEVELS = "Compare it only between models of the same levels."


def squared_errors(predicted: Any, responses: Floats) -> Floats:
    """Return each document's rating error."""
    return np.asarray((predicted - responses) ** 2)


def _mse(trial: Trial) -> Score:
    rated = trial.is_target & ~np.isnan(trial.test.responses)
    result, responses = trial.result, trial.test.responses[rated]
    predicted = result.predict(trial.test.documents[rated], chain=trial.chain, **trial.inference)
    baseline = squared_errors(topic_estimate(result).structure.response.mean, responses).mean()
    return trial.mean(squared_errors(predicted, responses), rated, baseline=baseline)


def _retrieval(trial: Trial) -> Score:
    hits = retrieval_hits(trial.result, trial.test, **trial.between, **trial.inference)
    return trial.mean(hits, trial.is_target & trial.is_linked, baseline=1 / hits.index.nunique())


def _similarity(trial: Trial) -> Score:
    estimate, means = topic_estimate(trial.result, trial.chain), []
    for target, given in trial.translations.items():
        languages = language_pair(trial.result.corpus, trial.source, target)
        pairs = translations_of(trial.result.corpus, given, languages)
        means.append(mean_by_pairs(estimate, Ties(trial.result, languages), pairs, trial.seed))
    value, *without = np.mean(means, axis=0)
    if np.isnan(value):
        raise CrosstopicError(f"it takes {FEWEST} translations in each language")
    influence = (np.mean(without) - without) * (1 - 1 / len(without))  # the jackknife's
    return Score(float(value), 0.0, influence, len(without))


def _sides_and_groups(trial: Trial) -> tuple[Indices, Indices]:
    sides, groups = trial.is_target.astype(np.int64), trial.test.document_groups
    check_sizes(sides, groups, (trial.source, trial.target), "test documents")
    return sides, groups


def _language_accuracy(trial: Trial) -> float:
    sides, groups = _sides_and_groups(trial)
    return language_accuracy(trial.shares, sides, groups, trial.seed)


def _target_risk(trial: Trial) -> Score:
    sides, groups = _sides_and_groups(trial)
    codes = pd.factorize(trial.test.documents["label"])[0]
    sources, targets = ((codes >= 0) & (sides == side) for side in (0, 1))
    check_labels(codes, sources, trial.source)
    classifier = label_classifier(trial.shares, codes, sides, groups, sources, trial.seed)
    return trial.mean(classifier.predict(trial.shares[targets]) != codes[targets], targets)


def _likelihood(trial: Trial, scorer: Callable[..., tuple[Floats, Any]], scored: Any) -> Score:
    """Score the tokens that ``trial.vocabulary`` knows, also those that the fit does not.

    Those share their language's rate of such tokens evenly. Otherwise a fit on less data would
    skip the hard words, and look better.
    """
    test, whole = trial.test, trial.vocabulary
    if test.num_tokens == 0:
        raise CrosstopicError("the test documents have no word of the training documents")
    sums, sizes = scorer(topic_estimate(trial.result, trial.chain), test, **trial.inference)
    known = document_lengths(test)
    times = sizes / np.maximum(known, 1)
    new = np.maximum(document_lengths(whole) - known, 0) * times
    for lang, rows in ((trial.source, ~trial.is_target), (trial.target, trial.is_target)):
        if new[rows].any():
            rate = new[rows].sum() / (new + sizes)[rows].sum()
            words = max(1, len(whole.vocabulary[lang]) - len(test.vocabulary[lang]))
            sums[rows] += sizes[rows] * np.log1p(-rate) + new[rows] * np.log(rate / words)
    return trial.mean(sums[scored], scored, sizes=(sizes + new)[scored])


def _of_pairs(
    name: str, meaning: str, *, title: str, most: float = math.inf, higher: bool | None = False
) -> Measure:
    """Return the mean of a column of `transfer` as a measure."""
    return Measure(
        name,
        lambda trial: trial.transfer[name].mean(),
        meaning,
        higher_is_better=higher,
        title=title,
        needs=("pairs",),
        limits=(0, most),
        by_chain=True,
    )


_share = partial(Measure, limits=(0, 1))
_log_likelihood = partial(Measure, limits=(-math.inf, 0))
_MEASURES = (
    _of_pairs(
        "cvl",
        "Circular validation loss: how often a word and its translation differ in topic, on the "
        "same pairs for all. It is also low for a model that uses few topics, so it never decides.",
        title="Translation loss (CVL)",
        most=1,
    ),
    _of_pairs(
        "error_term",
        "How far the true loss of a pair may exceed its CVL, by the PAC-Bayes bound.",
        title="Margin of the CVL",
    ),
    _of_pairs(
        "crosslingual_entropy",
        "How far a word's topics are from what the other languages alone would give it (KL, over "
        f"the levels that transfer). {_SAME_LEVELS}",
        title="Crosslingual entropy",
    ),
    _of_pairs(
        "monolingual_entropy",
        "How undecided a word's topic is by its own language alone (entropy, over the levels that "
        "do not transfer). Neither end is better: a high value leaves more to the other languages, "
        "but vague topics have one too.",
        title="Monolingual entropy",
        higher=None,
    ),
    Measure(
        "cnpmi",
        lambda trial: trial.coherence["cnpmi"].mean(),
        "How often each topic's top words occur together in linked documents.",
        title="Coherence across languages",
        needs=("reference",),
        limits=(-1, 1),
        by_chain=True,
    ),
    Measure(
        "coherence",
        lambda trial: trial.quality["npmi"].mean(),
        "How often a topic's top words of one language meet in the training documents (NPMI).",
        title="Coherence within a language",
        limits=(-1, 1),
    ),
    _share(
        "exclusivity",
        lambda trial: trial.quality["exclusivity"].mean(),
        "The share of a top word's tokens that are in its topic.",
        title="Exclusivity",
    ),
    _share(
        "stability",
        lambda trial: quiet_posterior(trial.result).stability.mean(),
        "How alike the chains' matched topics are, from 0 to 1.",
        title="Stability",
        needs=("chains",),
    ),
    _share(
        "diversity",
        lambda trial: diversity(trial.result, chain=trial.chain),
        "The share of distinct words among the topics' top words.",
        title="Diversity",
    ),
    _log_likelihood(
        "heldout",
        lambda trial: _likelihood(trial, completion_scores, slice(None)),
        "Log-likelihood per token of half a document, given its other half.",
        title="Held-out likelihood",
        needs=("test",),
    ),
    _log_likelihood(
        "heldout_crosslingual",
        lambda trial: _likelihood(trial, crosslingual_scores, trial.is_linked),
        "Log-likelihood per token of a document, given its partner.",
        title="Likelihood given the partner",
        needs=("links",),
        priority=2,
    ),
    _share(
        "retrieval",
        _retrieval,
        "How often a target document's nearest source document is its partner.",
        title="Retrieval",
        needs=("links",),
        priority=1,
    ),
    _share(
        "language_accuracy",
        _language_accuracy,
        "How well topic shares tell the languages apart; 0.5 is best.",
        title="Language detection",
        higher_is_better=False,
        needs=("test",),
    ),
    _share(
        "target_risk",
        _target_risk,
        "The error on the target of a classifier that was trained on the source.",
        title="Classifier error",
        higher_is_better=False,
        needs=("labels",),
        priority=3,
    ),
    Measure(
        "mse",
        _mse,
        "The mean squared error of the predicted responses in the target language.",
        title="Squared error",
        higher_is_better=False,
        needs=("responses", "supervision"),
        limits=(0, math.inf),
        priority=4,
        relative=True,
    ),
    _share(
        "accuracy",
        accuracy,
        "How often a model of labels predicts the right one in the target language.",
        title="Label accuracy",
        needs=("labels", "classes"),
        priority=5,
    ),
    Measure(
        "similarity",
        _similarity,
        "How alike a topic's share would be in a document and its translation, on average over the "
        "topics and languages. It is estimated from word pairs, and needs no links.",
        title="Similarity across languages",
        needs=("translations",),
        limits=(-1, 1),
        priority=6,
    ),
    _share(
        "calibration_error",
        calibration,
        "The mean gap between a predicted label's probability and how often such labels are right.",
        title="Calibration error",
        higher_is_better=False,
        needs=("labels", "classes"),
    ),
    _share(
        "segregation",
        lambda trial: segregation(trial.result, **trial.between),
        "How far the languages use different topics, from 0 to 1.",
        title="Segregation",
        higher_is_better=False,
    ),
)
STANDARD = {measure.name: measure for measure in _MEASURES}
