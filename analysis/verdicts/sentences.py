"""The verdicts in words."""

import math
from collections.abc import Iterable, Iterator

import pandas as pd

from crosstopic.analysis.prose import listed, number, percent
from crosstopic.analysis.verdicts.grades import FEWEST_LINKS, GRADES, Evidence, Verdict, grade_of
from crosstopic.analysis.verdicts.topics import MARKS
from crosstopic.corpus.internal import language_name

SEGREGATED = 0.5
_FEWEST_TOKENS = 100
_REASONS = {
    "unknown": "There is too little evidence to judge by.",
    "none": "The languages agree hardly more than unrelated topics would.",
    "weak": "The topics line up a little, but most mean different things in the languages.",
    "moderate": "Some topics line up across the languages, and others do not.",
    "strong": "On the whole, the topics line up well across the languages.",
}


def headline(grade: str, source: str, targets: Iterable[str]) -> str:
    """Give the grade of one or more targets."""
    between = f"from {language_name(source)} to {listed(map(language_name, targets))}"
    return {
        "none": f"Little or no transfer {between}.",
        "unknown": f"Transfer {between} is not established.",
    }.get(grade, f"{grade.capitalize()} transfer {between}.")


def reason(verdict: Verdict) -> str:
    """Say what a grade means."""
    if not verdict.evidence.ties:
        return "The model passes nothing between the languages, so only luck can line a topic up."
    ranks = [GRADES.index(grade_of(kind, size)) for kind, size in verdict.sizes.items()]
    disagree = bool(ranks) and max(ranks) - min(ranks) > 1
    return _REASONS[verdict.grade] + " The kinds of evidence disagree on how far." * disagree


def readings(verdict: Verdict) -> list[dict[str, str | float]]:
    """Return each kind of evidence: its ``kind``, ``text``, ``size`` and ``grade``."""
    return [
        {
            "kind": kind,
            "text": text,
            "size": verdict.sizes.get(kind, math.nan),
            "grade": grade_of(kind, verdict.sizes[kind]) if kind in verdict.sizes else "unknown",
        }
        for kind, text in _texts(verdict)
    ]


def _texts(verdict: Verdict) -> Iterator[tuple[str, str]]:
    evidence, source = verdict.evidence, language_name(verdict.evidence.source)
    unread = " But the fit does not know most words of the test documents." * evidence.unread
    if "similarity" in verdict.sizes:
        text = (
            f"{evidence.shared_topics:,} of {evidence.num_topics:,} topics, with "
            f"{percent(evidence.shared_tokens)} of the tokens, mean the same in both languages, "
            f"as judged by {evidence.basis}."
        )
        yield "similarity", text
    if (search := evidence.retrieval) is not None:
        text = f"{percent(search.hits)} of test documents find their {source} partner among "
        text += f"{search.links:,}"
        if search.links > search.field:
            text += f", and {percent(search.hits_in_field)} would among {search.field}"
        text += f"; chance gives {percent(1 / search.field)}."
        if "retrieval" not in verdict.sizes:
            text += unread or f" It takes {FEWEST_LINKS} links."
        yield "retrieval", text
    if (test := evidence.classifier) is not None:
        text = (
            f"Trained on {source} topics, it mislabels {percent(test.target_error)} of the test "
            f"documents in cross-validation, against {percent(test.source_error)} in {source} "
            f"itself and {percent(test.target_baseline)} for always naming the commonest class."
        )
        if "classifier" not in verdict.sizes:
            text += unread or " Topics predict these labels too poorly to tell."
        yield "classifier", text


def next_steps(verdict: Verdict) -> Iterator[str]:
    """Say what to try next."""
    evidence = verdict.evidence
    if not evidence.ties:
        yield (
            "Give the model something that ties the languages: linked documents (PLTM), a "
            "dictionary (WordTransfer) or an encoder (EncoderTransfer)."
        )
    elif evidence.num_topics < 2:
        yield "Fit two topics or more."
    elif verdict.grade == "unknown":
        yield "To judge the topics, give a dictionary, linked documents or an encoder."
    else:
        if verdict.grade != "strong":
            yield from _remedies(evidence)
        if evidence.shared_topics and verdict.grade != "none":
            yield "Read the topics that are marked shared: they mean the same in each language."


def _remedies(evidence: Evidence) -> Iterator[str]:
    yield from (f"Check the priors: {fault.removesuffix('.')}." for fault in evidence.prior_faults)
    if evidence.segregation > SEGREGATED:
        yield (
            f"The languages use different topics (segregation {number(evidence.segregation, 1)}, "
            "of at most 1). Check that they cover the same subjects, and try a larger α and β."
        )
    if evidence.tokens_per_topic < _FEWEST_TOKENS:
        yield f"Fit fewer topics: each has under {_FEWEST_TOKENS} tokens of a language."
    elif "word" in evidence.ties:
        yield "Try a fuller dictionary, or linked documents or an encoder beside it."
    elif "document" not in evidence.ties:
        yield "Add a dictionary or some linked documents."
    elif not evidence.linked_share:
        yield "Try a fuller dictionary, or put it in the word level (WordTransfer)."
    elif evidence.linked_share < 0.5:
        yield (
            f"Only {percent(evidence.linked_share)} of the documents are linked. Link more, fit "
            "the linked ones alone, or add a dictionary."
        )
    else:
        yield "Check that linked documents are about the same thing, or add a dictionary."


def alignment_summary(verdicts: pd.DataFrame) -> list[str]:
    """Count each target's verdicts in a table from `alignment`, and say what they rest on."""
    lines = []
    for lang, own in verdicts.groupby("target", sort=False):
        counts = own["verdict"].value_counts()
        parts = (f"{counts[each]} {each}" for each in MARKS[::-1] if each in counts)
        lines.append(f"Topics in {lang}: {', '.join(parts)}. Evidence: {own['evidence'].iloc[0]}.")
    if (verdicts["evidence"] == "none").any():
        lines.append("To judge the topics, give a dictionary, linked documents or an encoder.")
    return lines
