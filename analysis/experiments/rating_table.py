"""Predict one language's ratings from another's: the table of Boyd-Graber's slides."""

import dataclasses
import itertools
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.analysis.comparison.grid import Grid, Job
from crosstopic.analysis.comparison.splits import given_split, with_tests
from crosstopic.analysis.experiments.protocol import choose_languages, run_all
from crosstopic.analysis.experiments.results import Experiment, finished
from crosstopic.analysis.measures.evaluation import evaluate
from crosstopic.analysis.measures.standard import squared_errors
from crosstopic.corpus import Corpus, CrosstopicError, Lexicon
from crosstopic.corpus.internal import Documents, StrPath, make_folder
from crosstopic.inference import Fit
from crosstopic.inference.internal import Floats, whole_number
from crosstopic.models import MLSLDA

_MODEL = MLSLDA(25)
_PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)
_FEWEST_RATINGS = 6  # two for each fold of the ridge regression


def ratings(
    documents: Documents,
    *,
    lexicon: Lexicon | None = None,
    ontology: Lexicon | None = None,
    test: Documents | None = None,
    source: str | None = None,
    target: str | None = None,
    model: MLSLDA = _MODEL,
    target_documents: int = 300,
    num_seeds: int = 3,
    num_sweeps: int = 1000,
    test_sweeps: int = 100,
    out: StrPath | None = None,
    store: StrPath | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> Experiment:
    """Predict the target's responses from its own, from the source's, and from both.

    Every fit sees the same texts: the source's, and a few of the target's. Only the responses that
    it may see differ, since a lexicon needs words of both languages. A constant and tf-idf ridge
    regression learn from the same responses.

    Parameters
    ----------
    documents, test
        Documents with a ``response``, split as in `downstream`.
    lexicon, ontology
        A dictionary and an ontology. Each that is given is tried beside the flat prior.
    model
        The `MLSLDA` whose K and priors all fits take.
    target_documents
        At most so many rated training documents of the target are used: the first ones.
    num_seeds
        How often each fit is repeated, from ``seed`` up. A prediction is the mean over its chains.
    num_sweeps, test_sweeps, out, store, executor, **options
        As in `downstream`, but with the chains and the start of `fit`.

    Returns
    -------
    Experiment
        Its table has a row for each ``training`` set, ``method`` and ``seed``: the ``mse`` on the
        target's test documents, and the ``relative_mse``, over the variance of their responses.
    """
    grid = Grid(store, executor=executor, **options)
    sweeps, folder = (whole_number("num_sweeps", num_sweeps, 1),), make_folder(out) if out else None
    seeds = range(whole_number("num_seeds", num_seeds, 1))
    models = _models(model, lexicon, ontology)
    (split,) = with_tests(given_split(documents, None, test), 1, grid.seed)
    source, (target, *_) = choose_languages(split.train, source, target)
    limit = whole_number("target_documents", target_documents, _FEWEST_RATINGS)
    parts = _rated(split.train, source, "training"), _rated(split.train, target, "training")[:limit]
    corpus = grid.corpus(pd.concat(parts), source, target)
    tested = _rated(split.test, target, "test")
    truth, hidden = tested["response"].to_numpy(), tested.drop(columns="response")
    test_sweeps = whole_number("test_sweeps", test_sweeps, 1)
    measure = partial(_mse, test=tested, target=target, num_sweeps=test_sweeps, seed=grid.seed)
    trainings = {target: [1], source: [0], f"{source} + {target}": [0, 1]}
    labels, jobs, baselines = [], [], []
    for training, languages in trainings.items():
        responses = np.where(
            np.isin(corpus.document_languages, languages), corpus.responses, np.nan
        )
        own = corpus.with_tokens(corpus.word_ids, corpus.document_offsets, responses)
        for method, seed in itertools.product(models, seeds):
            labels.append((target, training, method, grid.seed + seed))
            jobs.append(Job(models[method], own, sweeps, measure, seed))
        guesses = {
            "constant": np.nanmean(responses),
            "tf-idf ridge": _ridge(own, corpus.encode(hidden)),
        }
        for method, guess in guesses.items():
            baselines.append(
                (target, training, method, grid.seed, squared_errors(guess, truth).mean())
            )
    rows = [
        (*label, own[num_sweeps]) for label, own in zip(labels, run_all(grid, jobs), strict=True)
    ]
    table = pd.DataFrame(rows + baselines, columns=["target", "training", "method", "seed", "mse"])
    sizes = {"target": target, "training_source": len(parts[0]), "training_target": len(parts[1])}
    experiment = Experiment(
        "ratings",
        table.assign(relative_mse=table["mse"] / truth.var()),
        pd.DataFrame([sizes | {"test_target": len(truth)}]),
    )
    return finished(experiment, folder)


def _models(model: MLSLDA, lexicon: Lexicon | None, ontology: Lexicon | None) -> dict[str, MLSLDA]:
    if not isinstance(model, MLSLDA):
        raise CrosstopicError(f"ratings needs an MLSLDA as its model, not {model!r:.40}")
    lexicons = {"ontology": ontology, "dictionary": model.lexicon if lexicon is None else lexicon}
    given = {name: each for name, each in lexicons.items() if each is not None}
    return {
        name: dataclasses.replace(model, lexicon=each)
        for name, each in {**given, "flat": None}.items()
    }


def _rated(frame: pd.DataFrame, lang: str, kind: str) -> pd.DataFrame:
    rated = (
        frame[frame["response"].notna() & (frame["lang"] == lang)]
        if "response" in frame
        else frame[:0]
    )
    if len(rated) < _FEWEST_RATINGS or rated["response"].nunique() < 2:
        raise CrosstopicError(
            f"ratings needs {_FEWEST_RATINGS} {kind} documents in {lang!r} with a 'response', not "
            f"all equal; there are {len(rated)}"
        )
    return rated


def _mse(result: Fit, **options: Any) -> float:
    return evaluate(result, "mse", keep_seen=True, **options)["mse"]


def _ridge(train: Corpus, test: Corpus) -> Floats:
    """Regress on the words' spellings, so only what both languages write alike carries over."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GridSearchCV, KFold

    train_words, test_words = (
        np.split(each.tokens()["word"].to_numpy(object), each.document_offsets[1:-1])
        for each in (train, test)
    )
    rated = ~np.isnan(train.responses)
    vectorizer = TfidfVectorizer(analyzer=list, sublinear_tf=True)
    features = vectorizer.fit_transform(itertools.compress(train_words, rated))
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(
        Ridge(), {"alpha": _PENALTIES}, scoring="neg_mean_squared_error", cv=folds
    )
    search.fit(features, train.responses[rated])
    return np.asarray(search.predict(vectorizer.transform(test_words)))
