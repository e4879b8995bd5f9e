"""Carry a classifier across languages as sampling proceeds: Figures 5 and 6 of Hao and Paul."""

from collections.abc import Iterable
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.analysis.comparison.grid import Grid, Job
from crosstopic.analysis.comparison.splits import apart, given_split
from crosstopic.analysis.experiments.protocol import (
    PAPER_MODEL,
    PAPER_OPTIONS,
    LanguagePair,
    language_pairs,
    measured_sweeps,
    run_all,
    with_paper_priors,
)
from crosstopic.analysis.experiments.results import Experiment, finished
from crosstopic.analysis.exploration.neighbours import tsne
from crosstopic.analysis.measures.domain_adaptation import adaptation, chosen_documents
from crosstopic.analysis.measures.inputs import as_list
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents, StrPath, make_folder
from crosstopic.inference import Fit
from crosstopic.inference.internal import Model, whole_number

_FIELDS = (
    "source_risk",
    "target_risk",
    "joint_risk",
    "majority_risk",
    "language_accuracy",
    "language_accuracy_training",
    "language_accuracy_words",
    "bound",
)
_MAPPED = 200  # documents of each language


def downstream(
    documents: Documents,
    *,
    test: Documents | None = None,
    labels: Iterable[Any] | None = None,
    source: str | None = None,
    targets: str | Iterable[str] | None = None,
    model: Model = PAPER_MODEL,
    num_sweeps: int = 1000,
    test_sweeps: int = 500,
    measure_at: Iterable[int] | None = None,
    out: StrPath | None = None,
    store: StrPath | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> Experiment:
    """Follow the risks and the language classifiers of `adaptation` (Figures 5 and 6).

    Parameters
    ----------
    test
        Documents with a ``label``, which need no links. By default the ``test`` split, or else a
        seeded fifth of the training links, which then leave the training set.
    labels
        The classes to keep, by default all.
    test_sweeps
        For inferring the test documents' topic shares. The rest is as in `sampling`.

    Returns
    -------
    Experiment
        Its table has a row for each ``target``, ``sweep`` and ``chain``. Its ``points`` map up to
        200 random test documents of each language, under the first chain's last topics.
    """
    grid = Grid(store, executor=executor, **{**PAPER_OPTIONS, **options})
    model = with_paper_priors(model)
    sweeps, folder = measured_sweeps(num_sweeps, measure_at), make_folder(out) if out else None
    test_sweeps = whole_number("test_sweeps", test_sweeps, 1)
    split = apart(given_split(documents, None, test))
    pairs = language_pairs(split, "test", source, targets, grid)
    labels = None if labels is None else as_list(labels)
    jobs, sizes = [], []
    for pair in pairs:
        labelled = _labelled(pair, labels)
        measure = partial(_risks, pair.corpus.encode(labelled), test_sweeps, num_sweeps, grid.seed)
        jobs.append(Job(model, pair.corpus, sweeps, measure))
        counts = labelled["lang"].value_counts()
        own = {"test_source": counts[pair.source], "test_target": counts[pair.target]}
        sizes.append(pair.sizes() | own | {"classes": labelled["label"].nunique()})
    rows, maps = [], []
    for pair, measured in zip(pairs, run_all(grid, jobs), strict=True):
        for sweep, (chains, points) in measured.items():
            rows += [{"target": pair.target, "sweep": sweep, **chain} for chain in chains]
            maps += [] if points is None else [points.assign(target=pair.target)]
    points = pd.concat(maps, ignore_index=True)[["target", "id", "lang", "label", "x", "y"]]
    return finished(
        Experiment("downstream", pd.DataFrame(rows), pd.DataFrame(sizes), points), folder
    )


def _labelled(pair: LanguagePair, labels: list[str] | None) -> pd.DataFrame:
    """Return the test documents of the chosen classes, or say what they lack before any fit."""
    languages, test = (pair.source, pair.target), pair.held_out
    test = test[test["label"].notna()] if "label" in test else test[:0].assign(label=None)
    test = test.iloc[chosen_documents(test, languages, labels)[0]]
    for lang in languages:
        if test["label"][test["lang"] == lang].nunique() < 2:
            raise CrosstopicError(
                f"downstream needs test documents in {lang!r} with two or more values of 'label'"
            )
    return test


def _risks(
    test: Corpus, test_sweeps: int, last_sweep: int, seed: int, result: Fit
) -> tuple[list[dict[str, Any]], pd.DataFrame | None]:
    """Return a row for each chain and, at the last sweep, the first chain's map."""
    found = [
        adaptation(result, test, chain=chain, num_sweeps=test_sweeps, seed=seed)
        for chain in range(result.num_chains)
    ]
    rows = [
        {"chain": chain, **{name: getattr(each, name) for name in _FIELDS}}
        for chain, each in enumerate(found)
    ]
    if result.num_sweeps < last_sweep:
        return rows, None
    shuffled = found[0].documents.sample(frac=1, random_state=np.random.default_rng(seed))
    chosen = shuffled.groupby("lang").head(_MAPPED).sort_index()
    x, y = tsne(found[0].features[chosen.index], seed).T
    return rows, chosen.assign(x=x, y=y)
