"""Name the best variant, or say that the variants cannot be told apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from crosstopic.analysis.comparison.estimates import FEWEST_GROUPS, Estimate

HIGHER_IS_BETTER = {
    "cvl": False,
    "error_term": False,
    "crosslingual_entropy": False,
    "monolingual_entropy": True,
    "cnpmi": True,
    "diversity": True,
    "heldout": True,
    "heldout_crosslingual": True,
    "retrieval": True,
    "language_accuracy": False,
    "target_risk": False,
    "mse": False,
    "segregation": False,
}
CRITERIA = ("retrieval", "heldout_crosslingual", "target_risk", "mse")
"""The measures of transfer on test documents, in the order in which they decide."""

_LEVEL_WORDS = {
    "none": "no transfer",
    "document": "the document level",
    "word": "the word level",
    "both": "both levels",
}


@dataclass(eq=False)
class Variant:
    """What is known of one model at one amount of data."""

    name: Any
    estimates: dict[str, Estimate] = field(default_factory=dict)
    words: dict[str, str] = field(default_factory=dict)  # level, verdicts and error


@dataclass(frozen=True)
class Conclusion:
    """The conclusion in words, and the variant and the level that won, if any did."""

    text: str
    best: Any = None
    best_level: str | None = None


def conclude(variants: Sequence[Variant], margin: float) -> Conclusion:
    """Find the variants that no other beats."""
    variants = [each for each in variants if each.estimates]
    if len(variants) < 2:
        text = f"Only {_names(variants)} has results" if variants else "Every variant failed"
        return Conclusion(f"{text}, so there is nothing to compare.")
    criteria = [name for name in CRITERIA if sum(name in each.estimates for each in variants) > 1]
    if all(each.words["level"] == "none" for each in variants):
        criteria = [name for name in ("heldout",) if name in variants[0].estimates]
    elif all(_fails_to_transfer(each, margin) for each in variants):
        return Conclusion("No variant shows transfer, so their levels cannot be told apart.")
    if not criteria:
        return Conclusion(
            "The variants cannot be told apart: that takes test documents with links, labels or "
            "responses, since CVL alone favours a model with few topics in use."
        )
    used = [
        each.estimates[name] for each in variants for name in criteria if name in each.estimates
    ]
    if all(0 < len(each.pulls) < FEWEST_GROUPS for each in used):
        return Conclusion(
            f"The variants cannot be told apart: {', '.join(criteria)} would take at least "
            f"{FEWEST_GROUPS} test documents or links."
        )
    wins = {
        (one, other): _deciding(one, other, criteria, margin)
        for one in variants
        for other in variants
    }
    # Different criteria can decide different duels, so in a circle nobody is unbeaten.
    leaders = [each for each in variants if not any(wins[one, each] for one in variants)]
    leaders = leaders or variants
    levels = {each.words["level"] for each in leaders}
    level = levels.pop() if len(levels) == 1 else None
    if len(leaders) == 1 and all(wins[leaders[0], each] for each in variants if each != leaders[0]):
        best = leaders[0]
        beaten = [(each, name) for each in variants if (name := wins[best, each])]
        rival, name = min(beaten, key=lambda pair: _closeness(best, *pair))
        return Conclusion(
            f"{_names([best])} is best, with {_LEVEL_WORDS[best.words['level']]}: its {name} is "
            f"{best.estimates[name].mean:.3f}, against {rival.estimates[name].mean:.3f} for "
            f"{_names([rival])}.",
            best.name,
            level,
        )
    if len(leaders) == 1:
        leaders = [each for each in variants if not wins[leaders[0], each]]
        level = level if all(each.words["level"] == level for each in leaders) else None
    text = (
        f"{_names(leaders)} cannot be told apart by {', '.join(criteria)}: no gap that decides "
        f"exceeds both the noise and the margin of {margin:g}."
    )
    if behind := [each for each in variants if each not in leaders]:
        text += f" {_names(behind)} {'is' if len(behind) == 1 else 'are'} behind."
    if level is None or all(each.words["level"] == level for each in variants):
        return Conclusion(text)
    return Conclusion(f"{text} The leaders agree on {_LEVEL_WORDS[level]}.", None, level)


def clear_lead(one: Estimate, other: Estimate, name: str, margin: float, chance: float) -> bool:
    """Tell whether one estimate is better by more than the margin, and by more than the noise."""
    return _lead(one, other, name, margin) > one.noise(other, chance)


def advise(variants: Sequence[Variant], margin: float) -> list[str]:
    """Say which variants should leave out the unlinked documents."""
    advice = []
    for each in variants:
        alone, whole = (each.estimates.get(name) for name in ("retrieval_linked_only", "retrieval"))
        if alone and whole and clear_lead(alone, whole, "retrieval", margin, 0.05):
            advice.append(
                f"Fit {_names([each])} on the linked documents alone: that retrieves "
                f"{alone.mean:.3f}, against {whole.mean:.3f} with the unlinked ones."
            )
    return advice


def still_climbing(variants: Sequence[Variant]) -> list[str]:
    """Say once which models should run longer."""
    climbing = {each.name: each for each in variants if each.words.get("verdict") == "climbing"}
    if not climbing:
        return []
    return [f"Sample longer: chains of {_names(list(climbing.values()))} are still climbing."]


def what_more_buys(curves: Mapping[Any, Sequence[Variant]], step: str, margin: float) -> list[str]:
    """Say for each model whether the last ``step`` of its curve still gained."""
    sentences = []
    for *_, before, last in curves.values():
        shared = [name for name in CRITERIA if name in before.estimates and name in last.estimates]
        if not shared or before.estimates[shared[0]] is last.estimates[shared[0]]:
            continue
        low, high = (each.estimates[shared[0]] for each in (before, last))
        verdict = "little or no gain"
        if clear_lead(high, low, shared[0], margin, 0.05):
            verdict = "more data still pays"
        elif _lead(high, low, shared[0], margin):
            verdict = "a gain, but within the noise"
        sentences.append(
            f"{step}, {shared[0]} of {_names([last])} goes from {low.mean:.3f} to "
            f"{high.mean:.3f}: {verdict}."
        )
    return sentences


def _lead(one: Estimate, other: Estimate, name: str, margin: float) -> float:
    """Return by how much one estimate is better, or 0 if that is within the margin."""
    lead = (one.mean - other.mean) * (1 if HIGHER_IS_BETTER[name] else -1)
    if name == "mse":  # the only criterion on the user's own scale
        margin *= max(one.mean, other.mean)
    return lead if lead > margin else 0.0


def _deciding(one: Variant, other: Variant, criteria: Sequence[str], margin: float) -> str:
    """Return the first criterion on which two variants clearly differ, if it favours the first."""
    chance = 0.05 / len(criteria)
    # A model of one topic predicts a partner better than one whose topics do not line up.
    if criteria != ["heldout"] and _fails_to_transfer(one, margin):
        return ""
    for name in criteria:
        if name in one.estimates and name in other.estimates:
            own, rival = one.estimates[name], other.estimates[name]
            if clear_lead(own, rival, name, margin, chance):
                return name
            if clear_lead(rival, own, name, margin, chance):
                break
    return ""


def _fails_to_transfer(variant: Variant, margin: float) -> bool:
    """Tell whether retrieval is near chance, and the word pairs do not say otherwise."""
    if "retrieval" not in variant.estimates or variant.words.get("transfer") == "transfer":
        return False
    chance = variant.estimates["retrieval_chance"].mean
    return variant.estimates["retrieval"].mean <= min(3 * chance, (1 + chance) / 2) + margin


def _closeness(best: Variant, rival: Variant, name: str) -> tuple[int, float]:
    return -(*CRITERIA, "heldout").index(name), abs(
        best.estimates[name].mean - rival.estimates[name].mean
    )


def _names(variants: Sequence[Variant]) -> str:
    names = [f"'{each.name}'" for each in variants]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
