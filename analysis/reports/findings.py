"""A report's findings, in plain words."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from crosstopic.analysis.plots.covariates import with_labels
from crosstopic.analysis.prose import counted, listed, number, percent
from crosstopic.analysis.reports.measures import Measures
from crosstopic.analysis.verdicts import sentences
from crosstopic.analysis.verdicts.grades import GRADES, Verdict
from crosstopic.analysis.verdicts.topics import topic_marks
from crosstopic.corpus.internal import language_name
from crosstopic.inference.internal import fit_state, given_names, is_settled, topic_estimate

TONES = {
    "strong": "good",
    "moderate": "fair",
    "weak": "fair",
    "none": "bad",
    "shared": "good",
    "unknown": "plain",
    "one-language": "fair",
    "misaligned": "bad",
    "mixed": "good",
    "settled": "fair",
    "climbing": "bad",
}
_OTHER_TOPICS = {
    "unknown": "that cannot be called alike or unalike",
    "one-language": "that one language uses far less",
    "misaligned": "whose halves do not match",
}
_MOST_NAMED = 20
_CHAINS = {
    "climbing": "The chains need more sweeps.",
    "settled": "Sampling has settled.",
    "mixed": "The chains have converged.",
}


@dataclass(frozen=True)
class Finding:
    """A headline with its evidence, and the section that has the details.

    A finding that is not ``leading`` only supports the verdict on transfer, which has a ``grade``.
    """

    section: str
    badge: str
    tone: str
    headline: str
    detail: str
    leading: bool = True
    grade: str | None = None
    next_steps: tuple[str, ...] = ()


def findings(found: Measures) -> list[Finding]:
    """Say what was measured, the verdict on transfer first."""
    leading = filter(None, (_shared(found), _chains(found), _response(found), _labels(found)))
    supporting = filter(None, [_bounds(found)])
    return [*_transfer(found), *leading, *(replace(each, leading=False) for each in supporting)]


def _span(values: Iterable[float], write: Callable[[float], str] = number) -> str:
    ordered = sorted(values)
    low, high = write(ordered[0]), write(ordered[-1])
    return low if low == high else f"{low} to {high}"


def _transfer(found: Measures) -> Iterable[Finding]:
    """Give a finding for each group of targets that have the same grade."""
    source = language_name(found.source)
    if not found.targets:
        detail = "Fit documents in two or more languages to measure what crosses between them."
        yield Finding("topics", "one language", "plain", f"The fit has only {source}.", detail)
    groups: dict[str, list[Verdict]] = {}
    for verdict in (own.verdict for own in found.targets):
        groups.setdefault(verdict.grade, []).append(verdict)
    for grade, verdicts in groups.items():
        targets = (each.evidence.target for each in verdicts)
        headline = sentences.headline(grade, found.source, targets)
        detail = " ".join([*_reasons(verdicts), *_sizes(verdicts)])
        steps = tuple(dict.fromkeys(chain(*map(sentences.next_steps, verdicts))))
        yield Finding("transfer", grade, TONES[grade], headline, detail, True, grade, steps)


def _reasons(verdicts: Sequence[Verdict]) -> Iterable[str]:
    """Give each target's own reason, and name the targets if those differ."""
    targets: dict[str, list[str]] = {}
    for each in verdicts:
        targets.setdefault(sentences.reason(each), []).append(language_name(each.evidence.target))
    if len(targets) == 1:
        return list(targets)
    return [f"{listed(names)}: {reason}" for reason, names in targets.items()]


def _sizes(verdicts: Sequence[Verdict]) -> Iterable[str]:
    sizes = pd.DataFrame([each.sizes for each in verdicts])
    if spans := [f"{kind} {_span(own.dropna())}" for kind, own in sizes.items()]:
        yield f"On a scale from 0 at chance to 1 at best: {', '.join(spans)}."


def _shared(found: Measures) -> Finding | None:
    """Count and name the topics that are shared with every target, the largest first."""
    if (table := found.alignment) is None or (table["evidence"] == "none").all():
        return None
    marks, size = topic_marks(table), counted(found.result.num_topics, "topic")
    labelled = with_labels(table, found.result, found.chain, found.source)
    shared = labelled[labelled["topic"].map(marks) == "shared"]
    tokens = topic_estimate(found.result, found.chain).language_topic_counts().sum(axis=0)
    shared = shared.iloc[np.argsort(-tokens[shared["topic"]])].drop_duplicates("topic")
    languages = listed(map(language_name, [found.source, *table["target"].unique()]))
    counts = marks[marks != "shared"].value_counts()
    others = [f"{counts[mark]:,} {text}" for mark, text in _OTHER_TOPICS.items() if mark in counts]
    rest = f" Not shared: {listed(others)}." if others else ""
    if shared.empty:
        headline = f"No topic is shown to mean the same in {languages}."
        return Finding("topics", "topics", "plain", headline, rest.strip())
    headline = f"{len(shared):,} of {size} mean{'s' * (len(shared) == 1)} the same in {languages}."
    names = [f"“{name}”" for name in shared["name"][:_MOST_NAMED]]
    names += [f"{len(shared) - _MOST_NAMED:,} more"] * (len(shared) > _MOST_NAMED)
    return Finding("topics", "shared", "good", headline, f"{listed(names)}.{rest}")


def _chains(found: Measures) -> Finding:
    if found.convergence is None:
        headline, why = "Convergence could not be judged.", " ".join(found.notes["convergence"])
        return Finding("convergence", "not judged", "plain", headline, why)
    verdict = found.convergence.verdict
    headline = _CHAINS[verdict]
    if verdict == "climbing" and found.result.num_chains == 1:
        headline = "The chain needs more sweeps."
    elif verdict == "settled" and fit_state(found.result).options.until:
        missed = "No clear trend is left, though the stricter rule for stopping early was not met."
        headline = headline if is_settled(found.result) else missed
    return Finding("convergence", verdict, TONES[verdict], headline, found.convergence.advice)


def _ends(found: Measures) -> str:
    """Name the topics by their intervals, since the largest η is often the least sure."""
    table = found.result.coefficients(1, found.chain)
    names = given_names(found.result, found.chain)
    is_clear = table["lower"].max() > table["upper"].min()
    ends = [table["lower"].idxmax(), table["upper"].idxmin()] if is_clear else table.index[[0, -1]]
    top, bottom = (f"{k} ({names[k]})" if k in names else k for k in map(int, ends))
    if not is_clear:
        return f"Topic {top} scores highest and topic {bottom} lowest, but their intervals overlap."
    return f"Topic {top} goes most surely with high responses, and topic {bottom} with low ones."


def _success(found: Measures, claim: str, better: Sequence[str]) -> str:
    """Say where predictions succeed, without gainsaying the verdict on transfer."""
    grades = {own.verdict.grade for own in found.targets if own.lang in better}
    doubt = ", which alone does not show transfer" * (not grades <= set(GRADES[1:]))
    return f"{claim} in {listed(map(language_name, better))}{doubt}."


def _response(found: Measures) -> Finding | None:
    if fit_state(found.result).structure.response is None:
        return None
    detail = _ends(found)
    if (test := found.prediction) is None:
        headline = "The response model has not been tested on unseen documents."
        return Finding("response", "response", "plain", headline, detail)
    better = list(test.index[test["high"] < test["baseline"]])
    headline, tone = "Topics are not shown to predict the response better than its mean.", "bad"
    if better:
        headline = _success(found, "Topics predict the response better than its mean", better)
        tone = "good" if len(better) == len(test) else "fair"
    errors = (
        f"The test error (RMSE) is {_span(test['error'])}, against {_span(test['baseline'])} for "
        "the training mean."
    )
    return Finding("response", "response", tone, headline, f"{errors} {detail}")


def _labels(found: Measures) -> Finding | None:
    if (labels := fit_state(found.result).structure.labels) is None:
        return None
    if (test := found.classification) is None:
        headline = "The predicted labels have not been tested on unseen documents."
        detail = f"The fit learned {labels.num_classes:,} classes from its topics."
        return Finding("labels", "labels", "plain", headline, detail)
    better = list(test.index[test["low"] > test["baseline"]])
    headline, tone = "The fit is not shown to predict labels better than a constant.", "bad"
    if better:
        headline = _success(found, "The fit predicts labels better than a constant", better)
        tone = "good" if len(better) == len(test) else "fair"
    detail = (
        f"Its topics and single words together label {_span(test['accuracy'], percent)} of the "
        "test documents right; always naming the commonest training class would get "
        f"{_span(test['baseline'], percent)}."
    )
    return Finding("labels", "labels", tone, headline, detail)


def _bounds(found: Measures) -> Finding | None:
    tables = [own.top_pairs["bound"] for own in found.targets if own.top_pairs is not None]
    if not tables:
        return None
    bounds = np.concatenate(tables)
    headline = "The theory sets no useful limit on how often top words differ in topic."
    if bounds.mean() < 1:
        headline = (
            "By the theory, two top words of a topic, in different languages, differ in topic at "
            f"most {percent(bounds.mean())} of the time on average."
        )
    detail = (
        f"This PAC-Bayes bound has a mean of {number(bounds.mean())}, and is below 1 for "
        f"{np.sum(bounds < 1):,} of the {len(bounds):,} pairs. Top words share a topic by "
        "construction, so a low bound is no evidence of transfer."
    )
    return Finding("bounds", "bounds", "plain", headline, detail)
