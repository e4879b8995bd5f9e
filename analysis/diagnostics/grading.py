"""One grade for the transfer to a language, from all the evidence and by its size."""

import math
import statistics
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from crosstopic.analysis.diagnostics.weighing import Measures, Target
from crosstopic.analysis.diagnostics.wording import number, percent
from crosstopic.analysis.measures.cooccurrence import FEWEST_PAIRS
from crosstopic.analysis.measures.quality import FIELD
from crosstopic.analysis.measures.verdict import TransferVerdict
from crosstopic.analysis.measures.word_pairs import given_pairs
from crosstopic.analysis.verdicts.topics import topic_marks
from crosstopic.corpus.internal import language_name
from crosstopic.inference import Fit
from crosstopic.inference.internal import fit_state, sweep_estimate

GRADES = ("none", "weak", "moderate", "strong")
WORST_FIRST = ("none", "unknown", *GRADES[1:])
# The sizes at which weak, moderate and strong begin. A word has several topics even in its own
# language, so translations of real text stay far from a CVL of 0.
STEPS = {
    "translations": (0.05, 0.15, 0.3),
    "retrieval": (0.05, 0.2, 0.5),
    "classifier": (0.1, 0.35, 0.7),
    "alignment": (0.1, 0.35, 0.7),
}
# Without transfer one topic lines up on average, whatever K is, and five do in one fit of 270.
LUCKY_TOPICS = 5
_P_VALUE = 0.001
_FEWEST_LINKS = 10
_FEWEST_TOKENS = 100
_SEGREGATED = 0.5


@dataclass(frozen=True)
class Reading:
    """What one kind of evidence says.

    ``size`` runs from 0 at chance to 1 at best, and is NaN if the evidence does not count.
    ``beyond_luck`` is whether topics that line up by accident cannot explain it.
    """

    kind: str
    text: str
    size: float = math.nan
    beyond_luck: bool = False

    @property
    def grade(self) -> str:
        """The size in a word, or ``unknown``."""
        if math.isnan(self.size):
            return "unknown"
        return GRADES[bisect_right(STEPS[self.kind], self.size)]


@dataclass(frozen=True)
class Grading:
    """One of `GRADES` or ``unknown``, why, from which readings, and what to try next."""

    grade: str
    reason: str
    readings: tuple[Reading, ...]
    steps: tuple[str, ...]


def grading(found: Measures, own: Target) -> Grading:
    """Weigh the evidence on one target."""
    tests = [*_retrieval(found, own), *_classifier(found, own)]
    if found.unread & {found.source, own.lang}:
        # Unknown words can hide transfer, but cannot feign it.
        unread = "But the fit does not know most words of the unseen documents."
        tests = [
            each if each.beyond_luck else Reading(each.kind, f"{each.text} {unread}")
            for each in tests
        ]
    readings = (*_translations(found, own), *tests, *_alignment(found, own))
    grade, reason = weighed(readings, bool(sweep_estimate(found.result).transfer_levels))
    return Grading(grade, reason, readings, tuple(_steps(found, own, grade, readings)))


def middle_grade(grades: Iterable[str]) -> str:
    """Return the middle grade of several fits, or the lower of two."""
    return WORST_FIRST[statistics.median_low(map(WORST_FIRST.index, grades))]


def weighed(readings: tuple[Reading, ...], passes_counts: bool) -> tuple[str, str]:
    """Return the middle grade, or the lower of two, if luck cannot explain it; and the reason."""
    counted = [each for each in readings if each.grade in GRADES]
    ranks = [GRADES.index(each.grade) for each in counted]
    if not passes_counts:
        return "none", (
            "The model passes nothing between the languages, so only luck, seeds or its start can "
            "line a topic up."
        )
    if not counted:
        return "unknown", "There is too little evidence that the fit has not seen."
    grade = GRADES[statistics.median_low(ranks)]
    is_real = any(each.beyond_luck for each in counted)
    if grade == "none" and is_real:
        return grade, "The languages agree more than by luck, but too little to rely on."
    if grade == "none":
        return grade, "The languages agree hardly more than unrelated topics would."
    if not is_real:
        return "unknown", "The languages agree in part, but a few lucky topics could do that."
    reason = {
        "weak": "It is more than luck, but too little to compare the languages by their topics.",
        "moderate": "Some topics line up across the languages, and others do not.",
        "strong": "Topics line up across the languages, by evidence that the fit never saw.",
    }[grade]
    if max(ranks) - min(ranks) > 1:
        reason += " The kinds of evidence disagree on how far."
    if len(counted) == 1:
        reason += " That rests on one kind of evidence."
    return grade, reason


def _translations(found: Measures, own: Target) -> Iterator[Reading]:
    if (test := own.verdict) is None or not test.num_pairs:
        return
    text = (
        f"A word and its translation differ in topic {percent(test.cvl)} of the time (CVL), and "
        f"words paired at random {percent(test.baseline)}; from {test.num_pairs:,} pairs."
    )
    if not test.independent or _made_soft_links(found.result, test):
        yield Reading("translations", f"{text} They are not independent of the fit.")
    elif test.num_pairs < FEWEST_PAIRS:
        yield Reading("translations", f"{text} It takes {FEWEST_PAIRS}.")
    else:
        size = test.gain / test.baseline if test.baseline > 0 else 0.0
        is_real = test.verdict == "transfer" or test.p_value <= _P_VALUE
        yield Reading("translations", text, size, is_real)


def _made_soft_links(result: Fit, test: TransferVerdict) -> bool:
    """Tell whether most pairs are in the dictionary behind a fit's soft links."""
    if (links := sweep_estimate(result).structure.soft_links) is None:
        return False
    used = {frozenset(pair) for pair in links.pairs.tolist()}
    pairs = given_pairs(result.corpus, test.pairs, (test.source, test.target)).words
    return 2 * sum(frozenset(pair) in used for pair in pairs.tolist()) > len(pairs)


def _retrieval(found: Measures, own: Target) -> Iterator[Reading]:
    if math.isnan(own.retrieval):
        return
    links = round(1 / own.retrieval_chance)
    text = (
        f"{percent(own.retrieval)} of test documents find their {language_name(found.source)} "
        f"partner among {links:,}"
    )
    if links > FIELD:
        text += f", and {percent(own.retrieval_in_field)} would among {FIELD}"
    chance = 1 / min(links, FIELD)
    text += f"; chance gives {percent(chance)}."
    if links < _FEWEST_LINKS:
        yield Reading("retrieval", f"{text} It takes {_FEWEST_LINKS} links.")
        return
    size = (own.retrieval_in_field - chance) / (1 - chance)
    # A hit rate's standard error is at most 1 / (2√n), so this is two of them below.
    is_real = size - 1 / math.sqrt(links) > (LUCKY_TOPICS - 1) / found.result.num_topics
    yield Reading("retrieval", text, size, is_real)


def _classifier(found: Measures, own: Target) -> Iterator[Reading]:
    """Never beyond luck: with few classes, one lucky topic can carry a classifier over."""
    if (test := own.adaptation) is None or math.isnan(own.carried_risk):
        return
    source = language_name(found.source)
    text = (
        f"Trained on {source} topics, it mislabels {percent(own.carried_risk)} of the test "
        f"documents in cross-validation, against {percent(own.home_risk)} in {source} itself and "
        f"{percent(test.majority_risk)} for always naming the commonest class."
    )
    lead = own.home_majority_risk - own.home_risk
    if not lead > max(0.1, 1 / math.sqrt(min(test.num_source, test.num_target))):
        yield Reading("classifier", f"{text} Topics predict these labels too poorly to tell.")
    else:
        yield Reading("classifier", text, (test.majority_risk - own.carried_risk) / lead)


def _alignment(found: Measures, own: Target) -> Iterator[Reading]:
    if found.alignment is None:
        return
    rows = found.alignment[found.alignment["target"] == own.lang]
    if rows.empty or (rows["evidence"] == "none").all():
        return
    weights = (rows["share_source"] + rows["share_target"]) / 2
    is_shared, is_unknown = (rows["verdict"] == each for each in ("shared", "unknown"))
    shared, unknown = weights[is_shared].sum(), weights[is_unknown].sum()
    text = (
        f"{is_shared.sum():,} of {len(rows):,} topics, with {percent(shared)} of the tokens, are "
        f"shown to mean the same in both languages; {is_unknown.sum():,} cannot be judged."
    )
    # What the fit used only refutes, which tells the size just when it refutes nearly all.
    most_unknown = 0.1 if rows["evidence"].str.endswith("used").all() else 0.5
    if unknown > most_unknown or len(rows) < 2:
        yield Reading("alignment", text)
        return
    chance = 1 / len(rows)
    size = (shared / (1 - unknown) - chance) / (1 - chance)
    yield Reading("alignment", text, float(size), bool(is_shared.sum() >= LUCKY_TOPICS))


def is_segregated(own: Target) -> bool:
    """Tell whether the source and the target mostly use different topics."""
    return own.segregation > _SEGREGATED


def _steps(
    found: Measures, own: Target, grade: str, readings: tuple[Reading, ...]
) -> Iterator[str]:
    view = sweep_estimate(found.result)
    if not (levels := view.transfer_levels):
        yield (
            "Give the model something that ties the languages: linked documents (PLTM), a "
            "dictionary (WordTransfer) or an encoder (EncoderTransfer)."
        )
        return
    if grade == "unknown":
        if found.result.num_topics < 2 * LUCKY_TOPICS and any(each.size > 0 for each in readings):
            yield f"Fit {2 * LUCKY_TOPICS} topics or more, which seldom line up by luck."
        kinds = {each.kind for each in readings if each.grade in GRADES}
        if not {"translations", "retrieval"} <= kinds:
            step = "Give translations and linked test documents that the fit has not seen"
            can_hold = not fit_state(found.result).options.hold_back and {"document", "word"} & set(
                levels
            )
            yield f"{step}, or hold some back when you fit." if can_hold else f"{step}."
        if not kinds:
            return
    if grade != "strong":
        if found.convergence is not None and found.convergence.verdict == "climbing":
            yield "Sample longer: topics may still be lining up."
        causes = (factor.advice(view.layout) for factor in view.structure.factors)
        yield from (f"Check the priors: {cause.removesuffix('.')}." for cause in causes if cause)
        if is_segregated(own):
            yield (
                f"The languages use different topics (segregation {number(own.segregation, 1)}, "
                "of at most 1). Check that they cover the same subjects, and try a larger α and β."
            )
        sizes = view.language_topic_counts().sum(axis=1) / found.result.num_topics
        if sizes[found.result.corpus.languages.index(own.lang)] < _FEWEST_TOKENS:
            yield f"Fit fewer topics: each has under {_FEWEST_TOKENS} tokens of a language."
        else:
            yield _more_ties(found, levels)
    if grade in GRADES[2:]:
        yield _reading_on(found)


def _reading_on(found: Measures) -> str:
    if found.alignment is not None and (topic_marks(found.alignment) == "shared").any():
        return "Read the topics that are marked shared, and compare the languages only on those."
    return (
        "No single topic is shown to be shared by all the languages, so read a topic's words "
        "before you compare the languages on it."
    )


def _more_ties(found: Measures, levels: tuple[str, ...]) -> str:
    structure = sweep_estimate(found.result).structure
    # A supervised model takes links and a lexicon itself, and TreePLTM would not predict.
    both = " (TreePLTM)" if structure.response is None and structure.labels is None else ""
    if structure.soft_links is not None:
        return "Try a fuller dictionary, or put it in the word level (WordTransfer)."
    if "word" in levels:
        more = "more" if "document" in levels else "some"
        return f"Try a fuller dictionary, or {more} linked documents beside it{both}."
    if "document" not in levels:
        return "Add a dictionary or some linked documents to the encoder."
    groups = found.result.corpus.document_groups
    if (linked := float(np.mean(np.bincount(groups)[groups] > 1))) < 0.5:
        return (
            f"Only {percent(linked)} of the documents are linked. Link more, fit the linked ones "
            f"alone, or add a dictionary{both}."
        )
    return f"Check that linked documents are about the same thing, or add a dictionary{both}."
