"""Test each finding of the authors against an experiment's table."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from crosstopic.analysis.prose import number

# The paper has 3,000 training pairs, 10,000 reference pairs, and 773 test documents or more.
_SMALL_BELOW = {
    "training_pairs": 500,
    "reference_pairs": 500,
    "test_source": 150,
    "test_target": 150,
}
_STABLE = 0.02
_HARD_TO_TELL = 0.6
_REFERENCE = ("reference_pairs",)
_TEST = ("test_source", "test_target")


class _Claim(NamedTuple):
    finding: str
    measured: str
    support: pd.Series  # for each chain or seed; positive where the finding holds
    samples: tuple[str, ...] = ()  # those that it rests on, beside the training set


def check_claims(name: str, table: pd.DataFrame, sizes: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each finding and target language."""
    rows = []
    for target, own in table.groupby("target", sort=False):
        size = sizes.set_index("target").loc[target]
        for claim in _TESTS[name](own):
            # A model that needs no links may train on none.
            samples = [*claim.samples, *["training_pairs"] * bool(size.get("training_pairs"))]
            small = any(size.get(each, np.inf) < _SMALL_BELOW[each] for each in samples)
            result = "inconclusive" if small else _result(claim.support)
            rows.append((claim.finding, target, claim.measured, result, small))
    return pd.DataFrame(rows, columns=["finding", "target", "measured", "result", "small"])


def correlation(table: pd.DataFrame, first: str, second: str) -> float:
    """Return Pearson's r between two columns, or NaN if one is constant."""
    if min(np.ptp(table[name].to_numpy()) for name in (first, second)) < 1e-12:
        return np.nan
    return float(table[first].corr(table[second]))


def _result(support: pd.Series) -> str:
    support = support.dropna()
    if len(support) < 2:
        return "inconclusive"
    reach = special.stdtrit(len(support) - 1, 0.975) * support.sem()
    if support.mean() > reach:
        return "holds"
    return "does not hold" if support.mean() <= -reach else "inconclusive"


def _change(
    finding: str, before: pd.Series, after: pd.Series, sign: int, samples: tuple[str, ...] = ()
) -> _Claim:
    digits = 3 if abs(after.mean() - before.mean()) < 0.05 else 2
    measured = f"{number(before.mean(), digits)} → {number(after.mean(), digits)}"
    return _Claim(finding, measured, sign * (after - before), samples)


def _sampling(table: pd.DataFrame) -> Iterator[_Claim]:
    steps = [own.set_index("chain") for _, own in table.groupby("sweep")]
    first, middle, last = steps[0], steps[len(steps) // 2], steps[-1]
    if len(steps) > 1:
        yield _change("CVL falls as sampling proceeds", first["cvl"], last["cvl"], -1)
        yield _change("CNPMI rises", first["cnpmi"], last["cnpmi"], 1, _REFERENCE)
    if len(steps) > 2:
        late = _change("CVL is stable at the end", steps[-2]["cvl"], last["cvl"], 1)
        yield late._replace(support=_STABLE - np.sign(late.support.mean()) * late.support)
    measured = f"r = {number(last['correlation'].mean())}"
    yield _Claim("CVL and CNPMI correlate negatively", measured, -last["correlation"], _REFERENCE)
    if len(steps) > 2:
        finding = "That correlation keeps falling"
        yield _change(finding, middle["correlation"], last["correlation"], -1, _REFERENCE)


def _downsampling(table: pd.DataFrame) -> Iterator[_Claim]:
    thinnest, *others = (own.set_index("chain") for _, own in table.groupby("rate"))
    for fullest in others[-1:]:
        yield _change("Thinning raises ln n* / n", fullest["balance"], thinnest["balance"], 1)
        yield _change("Thinning lowers CNPMI", fullest["cnpmi"], thinnest["cnpmi"], -1, _REFERENCE)


def _entropy(table: pd.DataFrame) -> Iterator[_Claim]:
    for finding, first, second, sign in (
        ("CVL is lower at low crosslingual entropy", "cvl", "crosslingual_entropy", 1),
        ("CVL is lower at high monolingual entropy", "cvl", "monolingual_entropy", -1),
        ("The inner product runs against CVL", "cvl", "inner_product", -1),
        ("CNPMI is higher at low crosslingual entropy", "cnpmi", "crosslingual_entropy", -1),
        ("CNPMI is higher at high monolingual entropy", "cnpmi", "monolingual_entropy", 1),
    ):
        found = pd.Series([correlation(own, first, second) for _, own in table.groupby("chain")])
        samples = _REFERENCE if first == "cnpmi" else ()
        yield _Claim(finding, f"r = {number(found.mean())}", sign * found, samples)


def _downstream(table: pd.DataFrame) -> Iterator[_Claim]:
    steps = [own.set_index("chain") for _, own in table.groupby("sweep")]
    first, last = steps[0], steps[-1]
    falling = {
        "source_risk": "The source risk falls",
        "target_risk": "The target risk falls",
        "joint_risk": "The joint risk falls",
        "language_accuracy": "Language accuracy on test documents falls",
    }
    for name, finding in falling.items() if len(steps) > 1 else ():
        yield _change(finding, first[name], last[name], -1, _TEST)
    for name, what in (("training", "training documents"), ("words", "words")):
        accuracy = last[f"language_accuracy_{name}"]
        finding = f"Language accuracy on {what} ends at {_HARD_TO_TELL} or less"
        yield _Claim(finding, number(accuracy.mean()), _HARD_TO_TELL - accuracy)
    for finding, high, low in (
        (
            "It is higher on test than on training documents",
            "language_accuracy",
            "language_accuracy_training",
        ),
        (
            "Classes carry over: the majority's risk exceeds the target risk",
            "majority_risk",
            "target_risk",
        ),
    ):
        measured = f"{number(last[high].mean())} against {number(last[low].mean())}"
        yield _Claim(finding, measured, last[high] - last[low], _TEST)


def _ratings(table: pd.DataFrame) -> Iterator[_Claim]:
    target, source, both = table["training"].unique()
    errors = table.pivot(index="seed", columns=["method", "training"], values="relative_mse")
    priors = [name for name in ("ontology", "dictionary", "flat") if name in errors]
    for prior in priors:
        finding = f"Adding the {source} ratings helps: {prior}"
        yield _change(finding, errors[prior, target], errors[prior, both], -1, _TEST)
    for prior in priors[:-1]:
        finding = f"With the {source} ratings alone, the {prior} beats the flat prior"
        yield _change(finding, errors["flat", source], errors[prior, source], -1, _TEST)


_TESTS: dict[str, Callable[[pd.DataFrame], Iterator[_Claim]]] = {
    "sampling": _sampling,
    "downsampling": _downsampling,
    "entropy": _entropy,
    "downstream": _downstream,
    "ratings": _ratings,
}
