"""The record of the evidence on transfer to one language, and the grade that follows from it."""

import math
import statistics
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

GRADES = ("none", "weak", "moderate", "strong")
WORST_FIRST = ("none", "unknown", *GRADES[1:])
STEPS = {
    "similarity": (0.15, 0.35, 0.6),
    "retrieval": (0.05, 0.2, 0.5),
    "classifier": (0.1, 0.35, 0.7),
}
"""The sizes at which weak, moderate and strong begin, for each kind of evidence."""

FEWEST_LINKS = 10


@dataclass(frozen=True)
class Retrieval:
    """How often test documents find their partner: among all ``links``, and in a ``field``."""

    hits: float
    links: int
    hits_in_field: float
    field: int


@dataclass(frozen=True)
class Classifier:
    """The cross-validated errors of a classifier of the source, and those of a constant guess."""

    target_error: float
    source_error: float
    target_baseline: float
    source_baseline: float
    documents: int  # of the language that has fewer


@dataclass(frozen=True)
class Evidence:
    """All that the verdict on transfer from a source to a target rests on, and its advice.

    Attributes
    ----------
    ties
        What the model passes between languages: its levels of transfer, and ``seeds``.
    similarity, basis
        The topics' mean similarity, and the ``evidence`` behind it, as in `alignment`.
    shared_topics, shared_tokens
        The number of topics that are ``shared``, and their share of the tokens.
    unread
        Whether the fit does not know most words of the test documents.
    """

    source: str
    target: str
    ties: tuple[str, ...]
    num_topics: int
    similarity: float = math.nan
    basis: str = "none"
    shared_topics: int = 0
    shared_tokens: float = 0.0
    retrieval: Retrieval | None = None
    classifier: Classifier | None = None
    unread: bool = False
    segregation: float = math.nan
    tokens_per_topic: float = math.inf  # in the language that has fewer
    linked_share: float = 0.0  # of the documents
    prior_faults: tuple[str, ...] = ()


@dataclass(frozen=True)
class Verdict:
    """One of `WORST_FIRST`, and the size of each kind of evidence that counted.

    A size runs from 0 at chance to 1 at best.
    """

    evidence: Evidence
    grade: str
    sizes: dict[str, float]


def graded(evidence: Evidence) -> Verdict:
    """Give the middle grade of the kinds of evidence, or the lower of two."""
    tests = {
        "retrieval": _retrieval_size(evidence.retrieval),
        "classifier": _classifier_size(evidence.classifier),
    }
    if evidence.unread:  # unknown words can hide transfer, but cannot feign it
        tests = {kind: size for kind, size in tests.items() if size >= STEPS[kind][1]}
    sizes = {"similarity": evidence.similarity, **tests}
    sizes = {kind: min(max(size, 0.0), 1.0) for kind, size in sizes.items() if not math.isnan(size)}
    if not evidence.ties:
        return Verdict(evidence, "none", sizes)
    grades = [grade_of(kind, size) for kind, size in sizes.items()]
    return Verdict(evidence, middle_grade(grades or ["unknown"]), sizes)


def grade_of(kind: str, size: float) -> str:
    """Return the grade that one kind of evidence would give alone."""
    return GRADES[bisect_right(STEPS[kind], size)]


def middle_grade(grades: Iterable[str]) -> str:
    """Return the middle one of some grades, or the lower of two."""
    return WORST_FIRST[statistics.median_low(map(WORST_FIRST.index, grades))]


def _retrieval_size(test: Retrieval | None) -> float:
    if test is None or test.links < FEWEST_LINKS:
        return math.nan
    return (test.hits_in_field - 1 / test.field) / (1 - 1 / test.field)


def _classifier_size(test: Classifier | None) -> float:
    """Return its lead in the target as a share of that in the source, if it clearly has one."""
    if test is None:
        return math.nan
    lead = test.source_baseline - test.source_error
    # An error rate's standard error is at most 1 / (2√n), so this asks for two of them.
    if lead <= max(0.1, 1 / math.sqrt(test.documents)):
        return math.nan
    return (test.target_baseline - test.target_error) / lead
