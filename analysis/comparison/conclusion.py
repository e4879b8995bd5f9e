"""Name the best variant, or say that the variants cannot be told apart."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from crosstopic.analysis.measures.definition import deciding
from crosstopic.analysis.measures.estimates import FEWEST_GROUPS, Estimate
from crosstopic.analysis.measures.standard import STANDARD
from crosstopic.analysis.prose import listed, number
from crosstopic.analysis.verdicts.grades import GRADES
from crosstopic.analysis.verdicts.sentences import GRADE_WORDS

LEVEL_WORDS = {
    "none": "no transfer",
    "document": "links",
    "word": "a lexicon",
    "both": "links and a lexicon",
    "encoder": "an encoder",
    "document+encoder": "links and an encoder",
    "word+encoder": "a lexicon and an encoder",
    "all": "links, a lexicon and an encoder",
}


@dataclass(eq=False)
class Candidate:
    """What is known of one model at one amount of data."""

    name: Any
    estimates: dict[str, Estimate] = field(default_factory=dict)
    words: dict[str, str] = field(default_factory=dict)  # level, verdicts and error
    num_topics: int | None = None


@dataclass(frozen=True)
class Conclusion:
    """The conclusion in words, and the variant and the level that won, if any did."""

    text: str
    best: Any = None
    best_level: str | None = None


def conclude(variants: Sequence[Candidate], margin: float) -> Conclusion:
    """Find the variants that no other beats. The best of them may still transfer little."""
    variants = [each for each in variants if each.estimates]
    if len(variants) < 2:
        text = f"Only {_names(variants)} has results" if variants else "Every variant failed"
        return Conclusion(f"{text}, so there is nothing to compare.")
    criteria = _shared_criteria(variants)
    if all(each.words["level"] == "none" for each in variants):
        criteria = [name for name in criteria if name not in STANDARD]
        criteria += ["heldout"] * ("heldout" in variants[0].estimates)
    elif all(_fails_to_transfer(each, margin) for each in variants):
        return Conclusion("No variant shows transfer, so their levels cannot be told apart.")
    if not criteria:
        return Conclusion(
            "The variants cannot be told apart: that takes a dictionary, an encoder, or test "
            "documents with links, labels or responses."
        )
    used = [
        each.estimates[name] for each in variants for name in criteria if name in each.estimates
    ]
    if all(0 < each.num_groups < FEWEST_GROUPS for each in used):
        return Conclusion(
            f"The variants cannot be told apart: {listed(criteria)} would take at least "
            f"{FEWEST_GROUPS} test documents or links."
        )
    wins = {
        (one, other): _first_lead(one, other, criteria, margin)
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
        rival, name = min(beaten, key=lambda pair: _closeness(best, criteria, *pair))
        return Conclusion(
            f"{_names([best])} is best, with {LEVEL_WORDS[best.words['level']]}: its {name} is "
            f"{best.estimates[name].mean:.3f}, against {rival.estimates[name].mean:.3f} for "
            f"{_names([rival])}.{_gap([best, rival], name)}{_grades([best])}"
            + _overruled([best], variants, criteria[0], margin),
            best.name,
            level,
        )
    if len(leaders) == 1:
        leaders = [each for each in variants if not wins[leaders[0], each]]
        level = level if all(each.words["level"] == level for each in leaders) else None
    text = (
        f"{_names(leaders)} cannot be told apart by {listed(criteria)}: no gap that decides "
        f"exceeds both the noise and the margin of {margin:g}."
    )
    text += _gap(leaders, criteria[0]) + _grades(leaders)
    if behind := [each for each in variants if each not in leaders]:
        text += f" {_names(behind)} {'is' if len(behind) == 1 else 'are'} behind."
        text += _overruled(leaders, variants, criteria[0], margin)
    if level is None or all(each.words["level"] == level for each in variants):
        return Conclusion(text)
    return Conclusion(f"{text} The leaders agree on {LEVEL_WORDS[level]}.", None, level)


def advise(variants: Sequence[Candidate], margin: float) -> list[str]:
    """Say which variants should leave out the unlinked documents."""
    advice = []
    for each in variants:
        alone, whole = (each.estimates.get(name) for name in ("retrieval_linked_only", "retrieval"))
        if alone and whole and alone.beats(whole, margin):
            advice.append(
                f"Fit {_names([each])} on the linked documents alone: that retrieves "
                f"{alone.mean:.3f}, against {whole.mean:.3f} with the unlinked ones."
            )
    return advice


def still_climbing(variants: Sequence[Candidate]) -> list[str]:
    """Say once which models should run longer."""
    climbing = {each.name: each for each in variants if each.words.get("verdict") == "climbing"}
    if not climbing:
        return []
    return [f"Sample longer: chains of {_names(list(climbing.values()))} are still climbing."]


def differing_sizes(variants: Sequence[Candidate]) -> list[str]:
    """Warn that a comparison is no way to choose K."""
    if len({each.num_topics for each in variants} - {None}) < 2:
        return []
    return [
        "The models differ in K, and the deciding measures can favour many topics even when those "
        "make no sense. To choose K, use choose_topics or `crosstopic choose-topics`."
    ]


def what_more_buys(
    curves: Mapping[Any, Sequence[Candidate]], step: str, margin: float
) -> list[str]:
    """Say for each model whether the last ``step`` of its curve still gained."""
    sentences = []
    for *_, before, last in curves.values():
        shared = _shared_criteria([before, last])
        if not shared or before.estimates[shared[0]] is last.estimates[shared[0]]:
            continue
        low, high = (each.estimates[shared[0]] for each in (before, last))
        verdict = "little or no gain"
        if high.beats(low, margin):
            verdict = "more data still pays"
        elif high.lead(low, margin):
            verdict = "a gain, but within the noise"
        sentences.append(
            f"{step}, {shared[0]} of {_names([last])} goes from {low.mean:.3f} to "
            f"{high.mean:.3f}: {verdict}."
        )
    return sentences


def _gap(variants: Sequence[Candidate], name: str) -> str:
    """Give the gap in a measure between the two best of some variants, with its interval."""
    having = [each for each in variants if name in each.estimates]
    if len(having) < 2:
        return ""
    sign = 1 if having[0].estimates[name].measure.higher_is_better else -1
    first, second, *_ = sorted(having, key=lambda each: -sign * each.estimates[name].mean)
    own, rival = first.estimates[name], second.estimates[name]
    gap, reach = sign * (own.mean - rival.mean), own.noise(rival, 0.05)
    interval = f"95% interval {number(gap - reach, 3)} to {number(gap + reach, 3)}"
    return (
        f" In {name}, the gap between {_names([first, second])} is {number(gap, 3)} "
        f"({'too few runs for an interval' if math.isnan(reach) else interval})."
    )


def _grades(leaders: Sequence[Candidate]) -> str:
    """Give the grades of those leaders that pass anything between the languages."""
    by_grade: dict[str, list[Candidate]] = {}
    for each in leaders:
        if each.words["level"] != "none" and "grade" in each.words:
            by_grade.setdefault(each.words["grade"], []).append(each)
    parts = [
        f"{GRADE_WORDS.get(grade, grade)} for {_names(own)}" for grade, own in by_grade.items()
    ]
    return f" Transfer is {'; '.join(parts)}." if parts else ""


def _overruled(
    leaders: Sequence[Candidate], variants: Sequence[Candidate], first: str, margin: float
) -> str:
    """Explain why the variant that looks best by the first criterion does not lead."""
    own = [each.estimates[first] for each in leaders if first in each.estimates]
    ahead = [
        each
        for each in variants
        if first in each.estimates
        and not _fails_to_transfer(each, margin)
        and all(each.estimates[first].lead(other, margin) for other in own)
    ]
    if not (own and ahead):
        return ""
    return (
        f" By {first} alone {_names(ahead)} would lead, but that gap may be noise, so a later "
        "measure decided. More chains or test documents could change the order."
    )


def _shared_criteria(variants: Sequence[Candidate]) -> list[str]:
    """Return the deciding measures that two or more of the variants have."""
    names = deciding(own.measure for each in variants for own in each.estimates.values())
    return [name for name in names if sum(name in each.estimates for each in variants) > 1]


def _first_lead(one: Candidate, other: Candidate, criteria: Sequence[str], margin: float) -> str:
    """Return the first criterion on which two variants clearly differ, if it favours the first."""
    chance = 0.05 / len(criteria)
    # A model of one topic predicts a partner better than one whose topics do not line up.
    if "heldout" not in criteria and _fails_to_transfer(one, margin):
        return ""
    for name in criteria:
        if name in one.estimates and name in other.estimates:
            own, rival = one.estimates[name], other.estimates[name]
            if own.beats(rival, margin, chance):
                return name
            if rival.beats(own, margin, chance):
                break
    return ""


def _fails_to_transfer(variant: Candidate, margin: float) -> bool:
    """Tell whether the grade shows no transfer, and no retrieval or other test says otherwise."""
    if (grade := variant.words.get("grade")) in GRADES[1:]:
        return False
    if "retrieval" not in variant.estimates:
        return grade == "none" and _shared_criteria([variant] * 2) == ["similarity"]
    chance = variant.estimates["retrieval"].baseline
    return variant.estimates["retrieval"].mean <= min(3 * chance, (1 + chance) / 2) + margin


def _closeness(
    best: Candidate, criteria: list[str], rival: Candidate, name: str
) -> tuple[int, float]:
    return -criteria.index(name), abs(best.estimates[name].mean - rival.estimates[name].mean)


def _names(variants: Sequence[Candidate]) -> str:
    names = [f"'{each.name}'" for each in variants]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
