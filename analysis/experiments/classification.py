"""Carry a classifier across languages as sampling proceeds: Figures 5 and 6 of Hao and Paul."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.analysis.comparison.grid import Job, sort_options
from crosstopic.analysis.comparison.splits import given_split
from crosstopic.analysis.experiments.protocol import (
    PAPER_MODEL,
    PAPER_OPTIONS,
    LanguagePair,
    language_pairs,
    measured_sweeps,
    run_all,
)
from crosstopic.analysis.experiments.results import Experiment, finished
from crosstopic.analysis.measures.domain_adaptation import Adaptation, adaptation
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
    grid, corpus_options = sort_options(options, executor, store, **PAPER_OPTIONS)
    sweeps, folder = measured_sweeps(num_sweeps, measure_at), make_folder(out) if out else None
    test_sweeps, split = (
        whole_number("test_sweeps", test_sweeps, 1),
        given_split(documents, None, test),
    )
    pairs = language_pairs(split, "test", source, targets, grid.seed, corpus_options)
    if labels is not None:
        labels = [str(label) for label in ([labels] if isinstance(labels, str) else labels)]
    jobs, sizes = [], []
    for pair in pairs:
        labelled = _labelled(pair, labels)
        measure = _Measure(pair.corpus.encode(labelled), test_sweeps, num_sweeps, grid.seed)
        jobs.append(Job(model, pair.corpus, sweeps, measure))
        counts = labelled["lang"].value_counts()
        own = {"test_source": counts[pair.source], "test_target": counts[pair.target]}
        sizes.append(pair.sizes() | own | {"classes": labelled["label"].nunique()})
    rows, maps = [], []
    for pair, outcome in zip(pairs, run_all(grid, jobs), strict=True):
        for sweep, (chains, points) in outcome.measured.items():
            rows += [{"target": pair.target, "sweep": sweep, **chain} for chain in chains]
            maps += [] if points is None else [points.assign(target=pair.target)]
    points = pd.concat(maps, ignore_index=True)[["target", "id", "lang", "label", "x", "y"]]
    return finished(
        Experiment("downstream", pd.DataFrame(rows), pd.DataFrame(sizes), points), folder
    )


def _labelled(pair: LanguagePair, labels: list[str] | None) -> pd.DataFrame:
    """Return the test documents of the chosen classes, or say what they lack before any fit."""
    test = pair.held_out
    test = test[test["label"].notna()] if "label" in test else test[:0].assign(label=None)
    if labels is not None:
        if lacking := sorted(set(labels) - set(test["label"].astype(str))):
            raise CrosstopicError(f"no test document has the label {lacking[0]!r}")
        test = test[test["label"].astype(str).isin(labels)]
    for lang in (pair.source, pair.target):
        if test["label"][test["lang"] == lang].nunique() < 2:
            raise CrosstopicError(
                f"downstream needs test documents in {lang!r} with two or more values of 'label'"
            )
    return test


@dataclass(frozen=True, eq=False)
class _Measure:
    test: Corpus
    test_sweeps: int
    last_sweep: int
    seed: int

    def __call__(self, result: Fit) -> tuple[list[dict[str, Any]], pd.DataFrame | None]:
        found = [
            adaptation(result, self.test, chain=chain, num_sweeps=self.test_sweeps, seed=self.seed)
            for chain in range(result.num_chains)
        ]
        rows = [
            {"chain": chain, **{name: getattr(each, name) for name in _FIELDS}}
            for chain, each in enumerate(found)
        ]
        return rows, self._map(found[0]) if result.num_sweeps == self.last_sweep else None

    def _map(self, found: Adaptation) -> pd.DataFrame:
        from sklearn.manifold import TSNE

        shuffled = found.documents.sample(frac=1, random_state=np.random.default_rng(self.seed))
        chosen = shuffled.groupby("lang").head(_MAPPED).sort_index()
        # The default start, by principal components, fails where all shares are equal.
        tsne = TSNE(
            perplexity=min(30, (len(chosen) - 1) / 3), init="random", random_state=self.seed % 2**32
        )
        roots = np.sqrt(found.features[chosen.index])
        x, y = tsne.fit_transform(roots).T
        return chosen.assign(x=x, y=y)
