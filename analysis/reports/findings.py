"""A report's findings, in plain words."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from crosstopic.analysis.diagnostics.topic_alignment import alignment_summary, topic_marks
from crosstopic.analysis.reports.contents import Measures, Target, sentence
from crosstopic.analysis.reports.pages import number, percent
from crosstopic.corpus.internal import language_name
from crosstopic.inference.internal import given_names, run_of

TONES = {
    "transfer": "good",
    "inconclusive": "fair",
    "no transfer": "bad",
    "shared": "good",
    "unknown": "plain",
    "one-language": "fair",
    "misaligned": "bad",
    "mixed": "good",
    "settled": "fair",
    "climbing": "bad",
}
_SEGREGATED = 0.5
_CHAINS = {
    "climbing": "The chains need more sweeps.",
    "settled": "Sampling has settled.",
    "mixed": "The chains have converged.",
}


@dataclass(frozen=True)
class Finding:
    """A headline with its evidence, and the section that has the details."""

    section: str
    badge: str
    tone: str
    headline: str
    detail: str


def findings(found: Measures) -> list[Finding]:
    """Say what was measured, the question of transfer first."""
    rest = (
        _alignment(found),
        _chains(found),
        _segregation(found),
        _classifier(found),
        _response(found),
        _labels(found),
        _bounds(found),
    )
    return [*_transfer(found), *filter(None, rest)]


def listed(names: Iterable[str]) -> str:
    """Join names as in a sentence."""
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def _languages(targets: Sequence[Target]) -> str:
    return listed(language_name(own.lang) for own in targets)


def _span(values: Iterable[float], write: Callable[[float], str] = number) -> str:
    ordered = sorted(values)
    low, high = write(ordered[0]), write(ordered[-1])
    return low if low == high else f"{low} to {high}"


def _transfer(found: Measures) -> Iterable[Finding]:
    """Give a finding for each group of targets that have the same verdict."""
    source = language_name(found.source)
    if not found.targets:
        detail = "Fit documents in two or more languages to measure what crosses between them."
        yield Finding("topics", "one language", "plain", f"The fit has only {source}.", detail)
    groups: dict[tuple[str, str], list[Target]] = {}
    for own in found.targets:
        key = ("inconclusive", "the test could not be made; the section on transfer says why")
        if own.verdict is not None:
            key = (own.verdict.verdict, own.verdict.reason)
        groups.setdefault(key, []).append(own)
    for (verdict, reason), targets in groups.items():
        between = f"from {source} to {_languages(targets)}"
        headline = {
            "transfer": f"Knowledge transferred {between}.",
            "no transfer": f"Nothing shows transfer {between}.",
            "inconclusive": f"Transfer {between} is not established.",
        }[verdict]
        detail = " ".join([sentence(reason), *_evidence(targets, source)])
        yield Finding("transfer", verdict, TONES[verdict], headline, detail)


def _evidence(targets: Sequence[Target], source: str) -> Iterable[str]:
    if tested := [own.verdict for own in targets if own.verdict and own.verdict.num_pairs]:
        yield (
            f"The loss (CVL) of translation pairs is {_span(each.cvl for each in tested)}, against "
            f"{_span(each.baseline for each in tested)} for words paired at random."
        )
    if searched := [own for own in targets if not math.isnan(own.retrieval)]:
        yield (
            f"{_span((own.retrieval for own in searched), percent)} of test documents find their "
            f"{source} partner, where chance gives "
            f"{_span((own.retrieval_chance for own in searched), _small_percent)}."
        )


def _small_percent(share: float) -> str:
    return percent(share, max(0, math.ceil(-math.log10(100 * share))))


def _chains(found: Measures) -> Finding:
    if found.convergence is None:
        headline, why = "Convergence could not be judged.", " ".join(found.notes["convergence"])
        return Finding("convergence", "not judged", "plain", headline, why)
    verdict = found.convergence.verdict
    headline = _CHAINS[verdict]
    if verdict == "climbing" and found.result.num_chains == 1:
        headline = "The chain needs more sweeps."
    return Finding("convergence", verdict, TONES[verdict], headline, found.convergence.advice)


def _alignment(found: Measures) -> Finding | None:
    if found.alignment is None:
        return None
    marks = topic_marks(found.alignment)
    shared, unknown = (marks == "shared").sum(), (marks == "unknown").sum()
    headline = f"{shared:,} of {len(marks):,} topics are shown to mean the same in all languages."
    tone = "good" if 2 * shared > len(marks) else "fair" if shared else "bad"
    if 2 * unknown > len(marks):
        headline, tone = (
            "For most topics, it is not known whether the languages share them.",
            "plain",
        )
    detail = " ".join(alignment_summary(found.alignment))
    return Finding("topics", "alignment", tone, headline, detail)


def _segregation(found: Measures) -> Finding | None:
    if not (split := [own for own in found.targets if own.segregation > _SEGREGATED]):
        return None
    return Finding(
        "topics",
        "segregated",
        "bad",
        f"{language_name(found.source)} uses other topics than {_languages(split)}.",
        f"Segregation is {_span(own.segregation for own in split)}, where 1 means that no topic is "
        "shared. Try a larger α and β, a fuller lexicon, or some linked documents.",
    )


def _classifier(found: Measures) -> Finding | None:
    scored = [own for own in found.targets if own.adaptation and own.adaptation.target_risk >= 0]
    results = [own.adaptation for own in scored if own.adaptation]
    if not results:
        return None
    # A risk's standard error is at most 1 / (2√n), so this asks for a lead of two of them.
    better = [
        own
        for own, each in zip(scored, results, strict=True)
        if each.majority_risk - each.target_risk > 1 / math.sqrt(each.num_target)
    ]
    subject = f"A classifier trained on {language_name(found.source)} topics"
    headline, tone = f"{subject} does not clearly beat a constant guess.", "bad"
    if better:
        tone = "good" if len(better) == len(scored) else "fair"
        headline = f"{subject} carries over to {_languages(better)}."
    where = "" if len(better) == len(scored) else f" in {_languages(scored)}"
    detail = (
        f"It mislabels {_span((each.target_risk for each in results), percent)} of the test "
        f"documents{where}; always naming the commonest class would mislabel "
        f"{_span((each.majority_risk for each in results), percent)}."
    )
    return Finding("adaptation", "classifier", tone, headline, detail)


def _response(found: Measures) -> Finding | None:
    if run_of(found.result).layout.structure.response is None:
        return None
    table = found.result.coefficients(1, found.chain)
    names = given_names(found.result, found.chain)
    top, bottom = (f"{k} ({names[k]})" if k in names else k for k in table.index[[0, -1]])
    detail = (
        f"Topic {top} predicts the highest response ({number(table['eta'].iloc[0])}), "
        f"and topic {bottom} the lowest ({number(table['eta'].iloc[-1])})."
    )
    if (test := found.prediction) is None:
        headline = "The response model has not been tested on unseen documents."
        return Finding("response", "response", "plain", headline, detail)
    better = [language_name(lang) for lang in test.index[test["error"] < test["baseline"]]]
    headline, tone = "Topics predict the response no better than its training mean.", "bad"
    if better:
        headline = f"Topics predict the response better than its mean in {listed(better)}."
        tone = "good" if len(better) == len(test) else "fair"
    errors = f"The test error (RMSE) is {_span(test['error'])}, against {_span(test['baseline'])}."
    return Finding("response", "response", tone, headline, f"{errors} {detail}")


def _labels(found: Measures) -> Finding | None:
    if (labels := run_of(found.result).layout.structure.labels) is None:
        return None
    if (test := found.classification) is None:
        headline = "The predicted labels have not been tested on unseen documents."
        detail = f"The fit learned {labels.num_classes:,} classes from its topics."
        return Finding("labels", "labels", "plain", headline, detail)
    better = [language_name(lang) for lang in test.index[test["low"] > test["baseline"]]]
    headline, tone = "Topics are not shown to predict labels better than a constant.", "bad"
    if better:
        headline = f"Topics predict labels better than a constant in {listed(better)}."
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
    vacuous = int(np.sum(bounds >= 1))
    claim = {0: "informative for all", len(bounds): "vacuous for all"}.get(
        vacuous, f"vacuous for {vacuous:,} of"
    )
    headline = f"The PAC-Bayes bound is {claim} {len(bounds):,} pairs of top words."
    detail = f"Its mean is {number(bounds.mean())}; from 1 up, a bound says nothing."
    results = [own.adaptation for own in found.targets if own.adaptation]
    if results := [each for each in results if not math.isnan(each.bound)]:
        empty = [language_name(each.target) for each in results if each.vacuous]
        detail += f" Ben-David's bound on the classifier is {_span(each.bound for each in results)}"
        if len(empty) == len(results):
            detail += ", which is vacuous."
        else:
            detail += f", and vacuous for {listed(empty)}." if empty else ", and not vacuous."
    return Finding("bounds", "bounds", "plain", headline, detail)
