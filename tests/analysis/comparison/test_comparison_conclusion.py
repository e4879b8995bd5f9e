import itertools

import numpy as np
import pytest
from scipy import stats

from crosstopic.analysis.comparison.conclusion import Candidate, advise, conclude
from crosstopic.analysis.comparison.scores import commonest
from crosstopic.analysis.measures.definition import Measure, Score
from crosstopic.analysis.measures.estimates import Estimate, estimate
from crosstopic.analysis.measures.standard import STANDARD
from crosstopic.analysis.verdicts.grades import middle_grade

OWN = Measure("own", len, higher_is_better=False, priority=0)


def exact(name, mean, error=0.0):
    measure = (STANDARD | {"own": OWN})[name.removesuffix("_linked_only")]
    return Estimate(measure, mean, 0.01, 0.0, error**2, 3, np.zeros(0), 0)


def variant(name, level, **measures):
    estimates = {key: exact(key, *np.atleast_1d(value)) for key, value in measures.items()}
    return Candidate(name, estimates, {"level": level})


def pooled(values):
    """Pool (subset, chain, document) values."""

    def score(own):
        return Score(own.mean(), np.nan, (own - own.mean()) / len(own), len(own))

    return estimate(OWN, [[[score(own) for own in chains] for chains in values]])


def test_with_equal_chains_the_interval_is_students_over_documents():
    values = np.random.default_rng(0).normal(size=30)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert pooled([[values, values]]).interval() == pytest.approx(tuple(expected))


def test_documents_are_paired_between_variants():
    generator = np.random.default_rng(0)
    first, step = generator.normal(size=50), generator.normal(0, 0.01, size=50)
    low, high = stats.ttest_rel(first + step, first).confidence_interval()
    assert pooled([[first + step]]).noise(pooled([[first]]), 0.05) == pytest.approx(
        (high - low) / 2
    )


def test_intervals_cover_the_truth_over_subsets_and_documents():
    generator, repeats = np.random.default_rng(0), 600
    covered = 0
    for _ in range(repeats):
        subsets, documents = generator.normal(0, 0.3, (4, 1, 1)), generator.normal(size=40)
        low, high = pooled(subsets + documents + generator.normal(0, 0.1, (4, 2, 40))).interval()
        covered += low < 0 < high
    assert covered / repeats == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / repeats))


@pytest.mark.parametrize(
    ("rival", "best"),
    [(0.5, "a"), (0.79, None), ((0.5, 0.2), None), (0.9, "b")],
    ids=["clear", "within the margin", "within the noise", "reversed"],
)
def test_a_winner_needs_both_the_margin_and_the_noise(rival, best):
    variants = [variant("a", "document", retrieval=0.8), variant("b", "word", retrieval=rival)]
    conclusion = conclude(variants, 0.02)
    assert conclusion.best == best
    assert ("cannot be told apart" in conclusion.text) == (best is None)


def test_the_conclusion_never_contradicts_the_grades():
    first, second = (
        variant(name, "word", target_risk=risk) for name, risk in (("a", 0.5), ("b", 0.7))
    )
    first.words["grade"] = "none"
    assert "Transfer is slight or absent for 'a'" in conclude([first, second], 0.02).text
    near_chance = [variant(name, "word", retrieval=0.01) for name in "ab"]
    assert "No variant shows transfer" in conclude(near_chance, 0.02).text
    near_chance[1].words["grade"] = "weak"
    text = conclude(near_chance, 0.02).text
    assert "No variant" not in text and "weak for 'b'" in text
    assert middle_grade(["strong", "unknown", "weak", "moderate"]) == "weak"


def test_a_lead_that_was_overruled_is_explained():
    noisy = variant("a", "word", retrieval=(0.5, 0.2), target_risk=0.4)
    steady = variant("b", "word", retrieval=0.35, target_risk=0.1)
    conclusion = conclude([noisy, steady], 0.02)
    assert conclusion.best == "b" and "By retrieval alone 'a' would lead" in conclusion.text
    noisy.estimates["retrieval"] = exact("retrieval", 0.3, 0.2)
    assert "would lead" not in conclude([noisy, steady], 0.02).text


def test_a_later_criterion_decides_only_a_tie():
    first = variant("a", "document", retrieval=0.8, target_risk=0.3)
    assert conclude([first, variant("b", "word", retrieval=0.5, target_risk=0.1)], 0.02).best == "a"
    assert conclude([first, variant("b", "word", retrieval=0.8, target_risk=0.1)], 0.02).best == "b"


@pytest.mark.parametrize("level", ["none", "word"])
def test_an_own_measure_decides_by_its_priority_and_direction(level):
    first = variant("a", level, retrieval=0.8, heldout=-6.0, own=2.0)
    second = variant("b", level, retrieval=0.5, heldout=-7.0, own=1.0)
    assert conclude([first, second], 0.02).best == "b"


def test_the_margin_of_the_mse_is_relative():
    for scale in (1e-3, 1e3):
        variants = [variant(name, "word", mse=mse * scale) for name, mse in (("a", 1), ("b", 1.1))]
        assert [conclude(variants, margin).best for margin in (0.02, 0.2)] == ["a", None]


def test_tied_leaders_can_agree_on_a_level():
    variants = [variant(name, "both", retrieval=0.9) for name in "ab"]
    conclusion = conclude([*variants, variant("c", "word", retrieval=0.5)], 0.02)
    assert (conclusion.best, conclusion.best_level) == (None, "both")
    assert "'c' is behind" in conclusion.text


def test_models_without_transfer_are_ranked_by_their_own_language():
    variants = [
        variant("K=1", "none", heldout=-7.0, heldout_crosslingual=-7.0, retrieval=0.01),
        variant("K=9", "none", heldout=-6.0, heldout_crosslingual=-8.0, retrieval=0.01),
    ]
    assert conclude(variants, 0.02).best == "K=9"


def test_the_smaller_fit_is_advised_only_if_it_retrieves_more():
    variants = [
        variant(name, "document", retrieval=0.14, retrieval_linked_only=alone)
        for name, alone in (("drowned", 0.25), ("fine", 0.1))
    ]
    (sentence,) = advise(variants, 0.02)
    assert sentence.startswith("Fit 'drowned' on the linked documents alone")


def test_a_tie_goes_to_the_verdict_that_claims_less():
    for claims in (["climbing", "settled", "mixed"], ["inconclusive", "no transfer", "transfer"]):
        for less, more in itertools.combinations(claims, 2):
            assert commonest([more, less]) == commonest([less, more]) == less
            assert commonest([less, more, more]) == more
