"""Languages as domains: Ben-David's bound on a classifier that is carried across languages."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.analysis.measures.classifiers import (
    NUM_FOLDS,
    Classifier,
    equal_weights,
    language_accuracy,
)
from crosstopic.analysis.measures.inputs import (
    Languages,
    as_list,
    check_delta,
    encoded,
    language_pair,
    rows_in,
    topic_shares,
)
from crosstopic.analysis.measures.word_pairs import word_shares
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents, only_unseen
from crosstopic.inference import Fit
from crosstopic.inference.internal import Floats, TopicEstimate, topic_estimate, whole_number
from crosstopic.models.internal import Indices, document_lengths

_RISKS = ("source_risk", "target_risk", "joint_risk")
_MOST_CLASSES = 200
_IN_TRAINING = ("language_accuracy_training", "language_accuracy_words")
_MOST_FROM_THE_FIT = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Adaptation:
    """The terms of Ben-David's bound, from `adaptation`. ``str`` says them in words.

    Attributes
    ----------
    language_accuracy, language_accuracy_training, language_accuracy_words : float
        Balanced accuracy at telling the languages apart by the given documents, by the training
        documents, and by word vectors; of the last two, 10,000 a language at most. 0.5 is best.
    h_divergence : float
        2 · max(0, 2 · language_accuracy − 1).
    source_risk, target_risk : float
        The error of the source's classifier on its own training documents, and on the target.
    majority_risk : float
        The error on the target of always naming the target's commonest class.
    joint_risk : float
        Source plus target error of one classifier that is fitted on both.
    complexity : float
    bound : float
        source_risk + h_divergence + joint_risk + complexity. It is never clipped.
    vacuous : bool
        Whether the bound is 1 or more.
    num_source, num_target : int
        The documents behind the risks: those with a label, or all if there is none.
    documents_needed : int
        The fewest source documents that bring ``complexity`` below 1.
    by_class : DataFrame
        The risks and the bound of each class against the rest, indexed by label.
    features : (document, topic) array
        The inferred topic shares.
    documents : DataFrame
        For each row of ``features``: ``id``, ``lang``, ``label``, and the label ``predicted`` by
        the source's classifier.
    source, target : str
    notes : tuple of str
        Why a figure is NaN, and what was left out.
    """

    source: str
    target: str
    language_accuracy: float
    language_accuracy_training: float
    language_accuracy_words: float
    h_divergence: float
    source_risk: float
    target_risk: float
    majority_risk: float
    joint_risk: float
    complexity: float
    bound: float
    vacuous: bool
    num_source: int
    num_target: int
    documents_needed: int
    by_class: pd.DataFrame
    features: Floats
    documents: pd.DataFrame
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        sentences = [
            f"A classifier tells {self.source} from {self.target} documents with a balanced "
            f"accuracy of {self.language_accuracy:.3f}, where 0.5 is best."
        ]
        if not math.isnan(self.bound):
            sentences.append(
                f"Trained on {self.num_source:,} {self.source} documents, a classifier errs on "
                f"{self.target_risk:.1%} of {self.num_target:,} in {self.target} (the majority "
                f"class: {self.majority_risk:.1%}). The bound is {self.bound:.3f}"
                f"{', which is vacuous' if self.vacuous else ''}: source risk "
                f"{self.source_risk:.3f} + divergence {self.h_divergence:.3f} + joint risk "
                f"{self.joint_risk:.3f} + complexity {self.complexity:.3f}."
            )
        return " ".join([*sentences, *self.notes])


def adaptation(
    result: Fit,
    documents: Documents | Corpus,
    *,
    source: str | None = None,
    target: str | None = None,
    delta: float = 0.05,
    labels: Iterable[Any] | None = None,
    chain: int | None = None,
    num_sweeps: int = 100,
    seed: int = 0,
    in_training: bool = True,
) -> Adaptation:
    """Train a classifier on one language's topic shares, test it on another's, and bound its risk.

    Parameters
    ----------
    documents
        Unseen documents in both languages, with a ``label`` where it is known. Risks that lack
        labels are NaN, and ``notes`` says so. Documents that the fit was trained on are left out,
        and counted in a warning.
    delta
        The probability with which the bound may fail.
    labels
        The classes to keep. Documents of other classes are left out; those without a label stay.
    num_sweeps
        For inferring the documents' topic shares.
    in_training
        Whether to find ``language_accuracy_training`` and ``language_accuracy_words``, which take
        most of the time. Otherwise they are NaN.
    """
    estimate, languages = (
        topic_estimate(result, chain),
        language_pair(result.corpus, source, target),
    )
    delta, seed = check_delta(delta), whole_number("seed", seed, 0)
    documents = encoded(result.corpus, documents, languages)
    documents = only_unseen(result.corpus, documents, "adaptation")
    rows, listing = chosen_documents(documents.documents, languages, labels)
    sides = (listing["lang"] == languages[1]).to_numpy().astype(np.int64)
    groups, (codes, classes) = documents.document_groups[rows], pd.factorize(listing["label"])
    check_sizes(sides, groups, languages, "documents")
    notes = _label_notes(codes, sides, languages)
    features = topic_shares(estimate, documents, rows, num_sweeps=num_sweeps, seed=seed)
    accuracy = language_accuracy(features, sides, groups, seed)
    divergence = 2 * max(0.0, 2 * accuracy - 1)
    risks, predicted = _risks(features, codes, sides, groups, seed)
    labelled = [codes[(sides == side) & (codes >= 0)] for side in (0, 1)]
    sizes = [len(labelled[side]) or int(np.sum(sides == side)) for side in (0, 1)]
    complexity = complexity_term(sizes[0], result.num_topics, delta)
    needed = _documents_needed(result.num_topics, delta)
    if complexity >= 1:
        notes.append(
            f"With {result.num_topics:,} topics, it takes {needed:,} source documents to bring the "
            f"complexity below 1; there are {sizes[0]:,}."
        )
    risks["bound"] = risks["source_risk"] + divergence + risks["joint_risk"] + complexity
    risks["vacuous"] = risks["bound"] >= 1
    overall, counts = risks.iloc[-1], np.bincount(labelled[1])
    by_fit: dict[str, Any] = dict.fromkeys(_IN_TRAINING, math.nan)
    if in_training:
        by_fit = _fit_accuracies(result, estimate, languages, seed, notes)
    return Adaptation(
        source=languages[0],
        target=languages[1],
        language_accuracy=accuracy,
        **by_fit,
        h_divergence=divergence,
        source_risk=float(overall["source_risk"]),
        target_risk=float(overall["target_risk"]),
        majority_risk=float(1 - counts.max() / counts.sum()) if len(counts) else math.nan,
        joint_risk=float(overall["joint_risk"]),
        complexity=complexity,
        bound=float(overall["bound"]),
        vacuous=bool(overall["vacuous"]),
        num_source=sizes[0],
        num_target=sizes[1],
        documents_needed=needed,
        by_class=risks.iloc[:-1].set_axis(pd.Index(classes, name="label")),
        features=features,
        documents=listing.assign(predicted=pd.Series(classes).reindex(predicted).to_numpy()),
        notes=tuple(notes),
    )


def complexity_term(num_documents: int, dimension: int, delta: float) -> float:
    """Return the last term of Ben-David's bound."""
    points = 2 * num_documents
    # Sauer's lemma needs as many points as dimensions. Fewer can be labelled in every way.
    growth = (
        dimension * math.log(math.e * points / dimension)
        if points >= dimension
        else points * math.log(2)
    )
    return math.sqrt(4 / num_documents * (growth + math.log(4 / delta)))


def _documents_needed(dimension: int, delta: float) -> int:
    sizes = range(1, 2**31)
    return sizes[bisect_left(sizes, True, key=lambda m: complexity_term(m, dimension, delta) < 1)]


def chosen_documents(
    documents: pd.DataFrame, languages: Languages, labels: Iterable[Any] | None
) -> tuple[Indices, pd.DataFrame]:
    """Return the rows of two languages that have no label or one of ``labels``, and a listing."""
    listing = documents.reindex(columns=["id", "lang", "label"])
    kept = listing["lang"].isin(languages)
    if labels is not None:
        wanted = [str(label) for label in as_list(labels)]
        known = listing["label"][kept].dropna().astype(str)
        if lacking := [label for label in wanted if label not in set(known)]:
            commonest = ", ".join(known.value_counts().index[:10]) or "none"
            raise CrosstopicError(
                f"no document has the label {lacking[0]!r}; the commonest are: {commonest}"
            )
        if len(set(wanted)) < 2:
            raise CrosstopicError(f"labels must name two classes or more, not {wanted}")
        kept &= listing["label"].isna() | listing["label"].astype(str).isin(wanted)
    return np.flatnonzero(kept), listing[kept].reset_index(drop=True)


def check_sizes(sides: Indices, groups: Indices, languages: Languages, what: str) -> None:
    """Refuse rows that are too few to cross-validate."""
    for side, lang in enumerate(languages):
        if (size := len(np.unique(groups[sides == side]))) < NUM_FOLDS:
            raise CrosstopicError(
                f"too few {what} for a classifier: it needs {NUM_FOLDS} in each language that are "
                f"not linked to each other, and {lang!r} has {size}"
            )


def check_labels(codes: Indices, labelled: NDArray[np.bool_], source: str) -> None:
    """Refuse classes that no classifier can learn from the source's ``labelled`` rows."""
    sizes = np.bincount(codes[labelled])
    if np.count_nonzero(sizes >= 2) < 2:
        raise CrosstopicError(
            "too few labelled documents for a classifier: it needs two classes with two documents "
            f"each in {source!r} (documents: {sizes.sum():,}; classes: {np.count_nonzero(sizes):,})"
        )
    if codes.max() >= _MOST_CLASSES:
        raise CrosstopicError(
            f"there are {codes.max() + 1:,} classes, and the limit is {_MOST_CLASSES}; "
            "leave some out, as adaptation does with labels="
        )


def label_classifier(
    features: Floats, codes: Indices, sides: Indices, groups: Indices, rows: Any, seed: int
) -> Classifier:
    """Learn the classes of some rows, with equal weight on each of their languages."""
    return Classifier(
        features[rows],
        codes[rows],
        groups=groups[rows],
        weights=equal_weights(sides[rows]),
        num_classes=int(codes.max()) + 1,
        seed=seed,
    )


def _label_notes(codes: Indices, sides: Indices, languages: Languages) -> list[str]:
    """Refuse labels that no classifier can learn, and say what the others leave open."""
    sources, targets = (codes[(sides == side) & (codes >= 0)] for side in (0, 1))
    if len(sources) == 0:
        return [f"The risks and the bound are NaN, because no {languages[0]} document has a label."]
    check_labels(codes, (sides == 0) & (codes >= 0), languages[0])
    if len(targets) == 0:
        return [
            f"target_risk, joint_risk and bound are NaN, because no {languages[1]} document has a "
            "label."
        ]
    notes = []
    if unlabelled := np.count_nonzero(codes < 0):
        notes.append(f"{unlabelled:,} documents without a label count in language_accuracy alone.")
    if foreign := np.count_nonzero(~np.isin(targets, sources)):
        notes.append(f"{foreign:,} {languages[1]} documents have a label that the source lacks.")
    if codes.max() > 1:
        notes.append("The bound is proved for two classes, so with more it is only a guide.")
    return notes


def _risks(
    features: Floats, codes: Indices, sides: Indices, groups: Indices, seed: int
) -> tuple[pd.DataFrame, Indices]:
    """Return the risks of each class against the rest and, last, of all; and the predictions."""
    risks = pd.DataFrame(np.nan, range(codes.max() + 2), _RISKS)
    both = codes >= 0
    sources, targets = both & (sides == 0), both & (sides == 1)
    if not sources.any():
        return risks, np.full(len(codes), -1)
    own = label_classifier(features, codes, sides, groups, sources, seed)
    risks["source_risk"] = own.risks(features[sources], codes[sources])
    if targets.any():
        joint = label_classifier(features, codes, sides, groups, both, seed)
        risks["target_risk"] = own.risks(features[targets], codes[targets])
        risks["joint_risk"] = sum(
            joint.risks(features[rows], codes[rows]) for rows in (sources, targets)
        )
    return risks, own.predict(features)


def _fit_accuracies(
    result: Fit,
    estimate: TopicEstimate,
    languages: Languages,
    seed: int,
    notes: list[str],
) -> dict[str, Any]:
    """Return the language accuracy on training documents and on words, or NaN and a note."""
    corpus, occurs = result.corpus, np.diff(estimate.word_topic_counts.indptr) > 0
    rows = [rows_in(corpus, lang) for lang in languages]
    rows = [own[document_lengths(corpus)[own] > 0] for own in rows]
    generator = np.random.default_rng(seed)
    ranks = generator.random(len(corpus))[corpus.document_groups]  # partners are drawn together
    rows = [own[np.argsort(ranks[own], kind="stable")[:_MOST_FROM_THE_FIT]] for own in rows]
    words = [estimate.words_of(corpus.languages.index(lang)) for lang in languages]
    words = [generator.permutation(own[occurs[own]])[:_MOST_FROM_THE_FIT] for own in words]
    all_rows, all_words = np.concatenate(rows), np.concatenate(words)
    samples = {
        "training": (rows, estimate.doc_topic(False)[all_rows], corpus.document_groups[all_rows]),
        "words": (words, word_shares(estimate, all_words), all_words),
    }
    accuracies = {}
    for kind, (by_language, features, groups) in samples.items():
        name = f"language_accuracy_{kind}"
        sides = np.repeat([0, 1], [len(own) for own in by_language])
        what = "words" if kind == "words" else "training documents"
        try:
            check_sizes(sides, groups, languages, what)
            accuracies[name] = language_accuracy(features, sides, groups, seed)
        except CrosstopicError as error:
            accuracies[name] = math.nan
            notes.append(f"{name} is NaN, with {error}.")
    return accuracies
