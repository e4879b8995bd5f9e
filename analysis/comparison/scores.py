"""What a comparison learns of one fit: its measures, and its verdicts in words."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from crosstopic.analysis.diagnostics.chains import convergence
from crosstopic.analysis.measures.definition import Measure, Score
from crosstopic.analysis.measures.evaluation import evaluate, named_measures
from crosstopic.analysis.notes import Notes
from crosstopic.analysis.verdicts.evidence import gathered
from crosstopic.analysis.verdicts.grades import WORST_FIRST, graded
from crosstopic.analysis.verdicts.held_out import held_out
from crosstopic.analysis.verdicts.translations import transfer_verdict
from crosstopic.corpus import CrosstopicError
from crosstopic.inference import Fit
from crosstopic.inference.internal import sweep_estimate

Chain = int | Literal["each"] | None
_LEVELS = {(): "none", ("document", "word"): "both", ("document", "word", "encoder"): "all"}
# How much a verdict on convergence or on transfer claims. The doubtful ones claim nothing.
_CLAIMS = {"settled": 1, "mixed": 2, "no transfer": 1, "transfer": 2}


@dataclass(eq=False)
class Judgement:
    """A fit's scores by measure, and its ``level``, ``grade``, ``transfer`` and ``verdict``.

    ``scores`` has one for each chain, and ``posterior`` one in all.
    """

    scores: dict[str, list[Score]]
    posterior: dict[str, list[Score]]
    words: dict[str, str]
    notes: list[str]
    uses_links: bool
    num_topics: int


def scores_of(
    result: Fit, measures: Sequence[Measure | str], chain: Chain, **options: Any
) -> tuple[dict[str, list[Score]], dict[str, list[Score]], list[str]]:
    """Return the scores by chain, those of the posterior unless a ``chain`` is named, and notes."""
    wanted = named_measures(measures).values()
    pooled = [each for each in wanted if chain is None and not each.by_chain]
    # The chains give the posterior's scores a spread, which a single one cannot.
    single = [each for each in wanted if result.num_chains > 1 or each not in pooled]
    single = [each for each in single if "chains" not in each.needs or each not in pooled]
    chains = evaluate(result, [], extra=single, chain="each" if chain is None else chain, **options)
    if not pooled:
        return chains.scores, {}, chains.notes
    whole = evaluate(result, [], extra=pooled, **options)
    return chains.scores, whole.scores, list(dict.fromkeys(chains.notes + whole.notes))


def judge(
    result: Fit,
    *,
    pairs: pd.DataFrame,
    measures: Sequence[Measure | str],
    chain: Chain,
    **options: Any,
) -> Judgement:
    """Take measures with the options of `evaluate`, and add the verdicts."""
    scores, posterior, notes = scores_of(result, measures, chain, pairs=pairs, **options)
    estimate, judged = sweep_estimate(result, 0), range(result.num_chains)
    words = {"level": _LEVELS.get(estimate.transfer_levels, "+".join(estimate.transfer_levels))}
    shared = {name: options[name] for name in ("source", "target", "seed")}
    verdicts: dict[str, Callable[[], str]] = {
        "verdict": lambda: convergence(result).verdict,
        "grade": lambda: _grade(result, chain, options),
        "transfer": lambda: commonest(
            transfer_verdict(result, pairs if len(pairs) else None, chain=each, **shared).verdict
            for each in ([chain] if isinstance(chain, int) else judged)
        ),
    }
    for column, verdict in verdicts.items():
        try:
            words[column] = verdict()
        except CrosstopicError as error:
            notes.append(f"There is no {column}: {error}.")
    causes = (factor.advice(estimate.layout) for factor in estimate.structure.factors)
    notes += [f"Check the priors: {cause.removesuffix('.')}." for cause in causes if cause]
    uses_links = estimate.structure.soft_links is None and "document" in estimate.transfer_levels
    return Judgement(scores, posterior, words, notes, uses_links, result.num_topics)


def _grade(result: Fit, chain: Chain, options: dict[str, Any]) -> str:
    """Return the lowest grade that `report` gives one of the targets on the same documents.

    The rivals' word pairs are no evidence here, since a bad dictionary would condemn a good one.
    """
    notes, grades = Notes(), []
    given: dict[str, Any] = {"chain": None if chain == "each" else chain, "seed": options["seed"]}
    unseen = held_out(result.corpus, options["reference"], options["test"], notes)
    for target in dict.fromkeys([options["target"], *options["translations"]]):
        evidence, _ = gathered(result, (options["source"], target), unseen, notes, **given)
        grades.append(graded(evidence).grade)
    return min(grades, key=WORST_FIRST.index)


def commonest(words: Iterable[str]) -> str:
    """Return what most say. On a tie the word that claims least wins."""
    counts = Counter(sorted(words))
    return max(counts, key=lambda word: (counts[word], -_CLAIMS.get(word, 0)))
