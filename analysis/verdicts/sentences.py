"""The verdicts in words."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from crosstopic.analysis.prose import listed, number, percent
from crosstopic.analysis.verdicts.grades import FEWEST_LINKS, GRADES, Evidence, Verdict, grade_of
from crosstopic.analysis.verdicts.topics import MARKS, ONE_LANGUAGE, SHARED, UNLIKE
from crosstopic.corpus.internal import language_name

SEGREGATED = 0.5
GRADE_WORDS = {"none": "slight or absent", "unknown": "not established"}
_FEWEST_TOKENS = 100
_KINDS = {
    "similarity": "the topics' similarity",
    "retrieval": "the search for linked documents",
    "classifier": "a classifier",
}
_AMOUNTS = {"none": "hardly more than chance would"} | {
    grade: f"{grade} transfer" for grade in GRADES[1:]
}


def headline(grade: str, source: str, targets: Iterable[str]) -> str:
    """Give the grade of one or more targets."""
    between = f"from {language_name(source)} to {listed(map(language_name, targets))}"
    return {
        "none": f"Little or no transfer {between}.",
        "unknown": f"Transfer {between} is not established.",
    }.get(grade, f"{grade.capitalize()} transfer {between}.")


def reason(verdict: Verdict) -> str:
    """Say from which evidence a grade follows, and how."""
    if not verdict.evidence.ties:
        return "The model passes nothing between the languages, so only luck can line a topic up."
    if not verdict.sizes:
        return "There is too little evidence to judge by."
    grades = {kind: grade_of(kind, size) for kind, size in verdict.sizes.items()}
    parts = []
    for grade in dict.fromkeys(grades.values()):
        kinds = [_KINDS[kind] for kind in grades if grades[kind] == grade]
        parts.append(f"{listed(kinds)} show{'s' * (len(kinds) == 1)} {_AMOUNTS[grade]}")
    said = f"{'; '.join(parts)}."
    if len(parts) > 1:
        rule = "lower" if len(grades) == 2 else "middle"
        said += f" Since they disagree, the {rule} grade counts."
    return said[0].upper() + said[1:]


def topic_reason(row: Mapping[str, Any], source: str) -> str:
    """Say why a row of `alignment`, with None for a blank, has its verdict."""
    names, similarity = [language_name(source), language_name(row["target"])], row["similarity"]
    shares = [row["share_source"], row["share_target"]]
    if row["verdict"] == "one-language":
        less, more = names if shares[0] < shares[1] else names[::-1]
        if min(shares) < ONE_LANGUAGE * max(shares):
            return f"{less} uses it less than a tenth as much as {more} does."
        return (
            f"{less} uses it less than a third as much as {more} does, and its two halves are not "
            "shown to mean the same."
        )
    if not max(shares):
        return "Neither language uses it."
    if similarity is None:
        return "There is no evidence to compare its two halves by."
    # Rounded down, so that no figure seems to reach a step that it misses.
    figure = number(math.floor(100 * similarity + 1e-9) / 100)
    halves = f"Its {listed(names)} halves have a similarity of {figure}, by {row['evidence']}"
    if row["verdict"] == "shared":
        return f"{halves}. From {SHARED} up, they count as meaning the same."
    if row["verdict"] == "unknown" and similarity >= UNLIKE:
        is_partial = similarity < SHARED
        return f"{halves}: " + ("only partly alike." if is_partial else "but it is the only topic.")
    if similarity < UNLIKE:
        return f"{halves}. Under {UNLIKE}, they count as unalike."
    return f"{halves}, but one of them matches another topic far better."


def amount(grade: str) -> str:
    """Say what one kind of evidence shows."""
    return _AMOUNTS[grade]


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
            f"The topics have a mean similarity of {number(verdict.sizes['similarity'])}, and "
            f"{evidence.shared_topics:,} of {evidence.num_topics:,}, with "
            f"{percent(evidence.shared_tokens)} of the tokens, mean the same in both languages, "
            f"as judged by {evidence.basis}."
        )
        yield "similarity", text
    if (search := evidence.retrieval) is not None:
        text = f"By their topics, {percent(search.hits)} of test documents find their {source} "
        text += f"partner among {search.links:,}"
        if search.links > search.field:
            text += f", and {percent(search.hits_in_field)} would among {search.field}"
        text += f"; chance gives {percent(1 / search.field)}."
        if "retrieval" not in verdict.sizes:
            text += unread or f" It takes {FEWEST_LINKS} links."
        yield "retrieval", text
    if (test := evidence.classifier) is not None:
        text = (
            f"A classifier that learns from the topics of {source} test documents mislabels "
            f"{percent(test.target_error)} of the {language_name(evidence.target)} ones in "
            f"cross-validation, against {percent(test.source_error)} in {source} itself and "
            f"{percent(test.target_baseline)} for always naming the commonest class."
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
