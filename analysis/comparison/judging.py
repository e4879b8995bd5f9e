"""What a comparison learns of one fit: its measures in each chain, and its verdicts in words."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from crosstopic.analysis.diagnostics.chains import convergence
from crosstopic.analysis.measures.definition import Score
from crosstopic.analysis.measures.evaluation import evaluate
from crosstopic.analysis.measures.verdict import transfer_verdict
from crosstopic.corpus import CrosstopicError
from crosstopic.inference import Fit
from crosstopic.inference.internal import chain_view

_LEVELS = {(): "none", ("document", "word"): "both", ("document", "word", "encoder"): "all"}


@dataclass(eq=False)
class Judgement:
    """A fit's scores by measure and chain, and its ``level``, ``transfer`` and ``verdict``."""

    scores: dict[str, list[Score]]
    words: dict[str, str]
    notes: list[str]
    uses_links: bool


def judge(result: Fit, *, pairs: pd.DataFrame, **options: Any) -> Judgement:
    """Evaluate each chain with the options of `evaluate`, and add the verdicts."""
    found, view = evaluate(result, pairs=pairs, chain="each", **options), chain_view(result, 0)
    words = {"level": _LEVELS.get(view.transfer_levels, "+".join(view.transfer_levels))}
    shared = {name: options[name] for name in ("source", "target", "seed")}
    verdicts: dict[str, Callable[[], str]] = {
        "verdict": lambda: convergence(result).verdict,
        "transfer": lambda: commonest(
            transfer_verdict(result, pairs if len(pairs) else None, chain=chain, **shared).verdict
            for chain in range(result.num_chains)
        ),
    }
    for column, verdict in verdicts.items():
        try:
            words[column] = verdict()
        except CrosstopicError as error:
            found.notes.append(f"There is no {column}: {error}.")
    uses_links = view.structure.soft_links is None and "document" in view.transfer_levels
    return Judgement(found.scores, words, found.notes, uses_links)


def commonest(words: Iterable[str]) -> str:
    """Return what most say. On a tie the doubtful word wins, which comes first in the alphabet."""
    return Counter(sorted(words)).most_common(1)[0][0]
