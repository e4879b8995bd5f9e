"""What the experiments of Hao and Paul share: their settings, and a corpus per language pair."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from crosstopic.analysis.comparison.grid import Grid, Job
from crosstopic.analysis.comparison.splits import Split, carve, count_links, known_language, linked
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.internal import Model, whole_number
from crosstopic.models import PLTM
from crosstopic.models.internal import catalogue

PAPER_MODEL = PLTM(50, alpha=1.0, beta=0.01)
PAPER_OPTIONS: Mapping[str, Any] = {"num_chains": 5, "init": "random"}
_MEASURED_SWEEPS = (1, 5, 20, 50, 200, 500)


@dataclass(frozen=True, eq=False)
class LanguagePair:
    """The documents of the source language and one target."""

    source: str
    target: str
    corpus: Corpus
    held_out: pd.DataFrame

    def sizes(self) -> dict[str, Any]:
        """Return the sizes of the training set."""
        train = self.corpus.documents
        return {
            "target": self.target,
            "training_pairs": count_links(train, self.source, self.target),
            "training_documents": len(train),
            "training_tokens": self.corpus.num_tokens,
        }


def with_paper_priors(model: Any) -> Model:
    """Give a model of the zoo without an α the paper's 50 / K, beside which β is fixed too."""
    is_open = type(model) in catalogue.ZOO.values() and model.alpha is None
    return cast(Model, replace(model, alpha=50 / model.num_topics) if is_open else model)


def language_pairs(
    split: Split,
    part: str,
    source: str | None,
    targets: str | Iterable[str] | None,
    grid: Grid,
) -> list[LanguagePair]:
    """Pair the source with each target, and hold out ``part``: ``reference`` or ``test``.

    Where that part is empty, a fifth of the training groups become it.
    """
    train, held_out = split.train, getattr(split, part)
    if len(held_out) == 0:
        train, held_out = carve(train, grid.seed)
    source, chosen = choose_languages(split.train, source, targets)
    pairs = []
    for target in chosen:
        corpus = grid.corpus(_bilingual(train, source, target), source, target)
        documents = held_out[held_out["lang"].isin([source, target])]
        if part == "reference" and count_links(documents, source, target) == 0:
            raise CrosstopicError(
                f"CNPMI needs reference documents that link {source} with {target}; there is none"
            )
        pairs.append(LanguagePair(source, target, corpus, documents))
    return pairs


def choose_languages(
    train: pd.DataFrame, source: str | None, targets: str | Iterable[str] | None
) -> tuple[str, list[str]]:
    """Return the source, by default the first language, and the targets, by default the rest."""
    languages = list(train["lang"].unique())
    source = languages[0] if source is None else known_language(train, source)
    if targets is None:
        targets = [lang for lang in languages if lang != source]
    named = [targets] if isinstance(targets, str) else targets
    chosen = list(dict.fromkeys(known_language(train, lang) for lang in named))
    if not chosen or source in chosen:
        raise CrosstopicError(f"an experiment needs a target language other than {source!r}")
    return source, chosen


def measured_sweeps(num_sweeps: int, measure_at: Iterable[int] | None) -> tuple[int, ...]:
    """Return the sweeps to measure at. The last one always is."""
    num_sweeps = whole_number("num_sweeps", num_sweeps, 1)
    if measure_at is None:
        measure_at = [sweep for sweep in _MEASURED_SWEEPS if sweep < num_sweeps]
    sweeps = sorted({num_sweeps, *(whole_number("measure_at", each, 1) for each in measure_at)})
    if sweeps[-1] > num_sweeps:
        raise CrosstopicError(f"measure_at has {sweeps[-1]:,}, past num_sweeps={num_sweeps:,}")
    return tuple(sweeps)


def run_all(grid: Grid, jobs: Sequence[Job]) -> list[dict[int, Any]]:
    """Return each job's measurements by sweep, or raise. What did finish is in the store."""
    jobs = grid.run(jobs)
    for job in jobs:
        if job.error is not None:
            raise job.error
    return [job.measured for job in jobs]


def _bilingual(frame: pd.DataFrame, source: str, target: str) -> pd.DataFrame:
    """Return two languages' documents, source first, less those linked to other languages only."""
    wanted = linked(frame, source, target) | ~linked(frame)
    if not linked(frame, source, target).any():
        wanted = np.ones(len(frame), bool)
    return pd.concat([frame[wanted & (frame["lang"] == lang)] for lang in (source, target)])
