"""A report's findings, in plain words."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from crosstopic.analysis.prose import listed, number, percent
from crosstopic.analysis.reports.measures import Measures
from crosstopic.analysis.verdicts import sentences
from crosstopic.analysis.verdicts.grades import GRADES, Verdict
from crosstopic.corpus.internal import language_name
from crosstopic.inference.internal import fit_state, given_names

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
    leading = filter(None, (_chains(found), _response(found), _labels(found)))
    supporting = filter(None, [_bounds(found)])
    return [*_transfer(found), *leading, *(replace(each, leading=False) for each in supporting)]


def _span(values: Iterable[float], write: Callable[[float], str] = number) -> str:
    ordered = sorted(values)
    low, high = write(ordered[0]), write(ordered[-1])
    return low if low == high else f"{low} to {high}"


def _transfer(found: Measures) -> Iterable[Finding]:
    """Give a finding for each group of targets that have the same grade, for the same reason."""
    source = language_name(found.source)
    if not found.targets:
        detail = "Fit documents in two or more languages to measure what crosses between them."
        yield Finding("topics", "one language", "plain", f"The fit has only {source}.", detail)
    groups: dict[tuple[str, str], list[Verdict]] = {}
    for verdict in (own.verdict for own in found.targets):
        groups.setdefault((verdict.grade, sentences.reason(verdict)), []).append(verdict)
    for (grade, reason), verdicts in groups.items():
        targets = (each.evidence.target for each in verdicts)
        headline = sentences.headline(grade, found.source, targets)
        detail = " ".join([reason, *_sizes(verdicts)])
        steps = tuple(dict.fromkeys(chain(*map(sentences.next_steps, verdicts))))
        yield Finding("transfer", grade, TONES[grade], headline, detail, True, grade, steps)


def _sizes(verdicts: Sequence[Verdict]) -> Iterable[str]:
    sizes = pd.DataFrame([each.sizes for each in verdicts])
    if spans := [f"{kind} {_span(own.dropna())}" for kind, own in sizes.items()]:
        yield f"From 0 at chance to 1 at best: {', '.join(spans)}."


def _chains(found: Measures) -> Finding:
    if found.convergence is None:
        headline, why = "Convergence could not be judged.", " ".join(found.notes["convergence"])
        return Finding("convergence", "not judged", "plain", headline, why)
    verdict = found.convergence.verdict
    headline = _CHAINS[verdict]
    if verdict == "climbing" and found.result.num_chains == 1:
        headline = "The chain needs more sweeps."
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
    headline, tone = "Topics are not shown to predict labels better than a constant.", "bad"
    if better:
        headline = _success(found, "Topics predict labels better than a constant", better)
        tone = "good" if len(better) == len(test) else "fair"
    detail = (
        f"They label {_span(test['accuracy'], percent)} of the test documents right; always naming "
        f"the commonest training class would get {_span(test['baseline'], percent)}."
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
