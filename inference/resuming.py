"""Tell whether a saved fit is the one that a call of `fit` would be making."""

import inspect
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.corpus import Corpus
from crosstopic.inference.fitting import fit
from crosstopic.inference.holding_back import read_holding_back
from crosstopic.inference.planning import name_of
from crosstopic.inference.results.fits import Fit, run_of
from crosstopic.inference.running.options import move_names
from crosstopic.inference.running.settling import has_settled
from crosstopic.inference.samplers.choosing import useful_moves
from crosstopic.inference.structure.run import FROM_A_FIT
from crosstopic.inference.structure.tracing import Model


def changed_setting(earlier: Fit, model: Model, corpus: Corpus, **options: Any) -> str | None:
    """Name the first difference from ``fit(model, corpus, **options)``, or return None.

    The number of sweeps and the sampler are not compared, nor which fit a run started from.
    """
    run, defaults = run_of(earlier), inspect.signature(fit).parameters
    asked = {name: each.default for name, each in defaults.items()} | options
    init, old = asked["init"], run.layout.structure
    new = read_holding_back(model, corpus, asked["hold_back"], asked["seed"])[0]
    for what, before, now in (
        ("the model", run.model_name, name_of(model)),
        ("the number of topics", old.num_topics, new.num_topics),
        ("the number of chains", earlier.num_chains, asked["num_chains"]),
        ("the share held back", run.hold_back, asked["hold_back"]),
        ("the seed", run.seed, asked["seed"]),
        ("the start", run.start, FROM_A_FIT if isinstance(init, Fit) else init),
        ("the interval between records", run.record_every, asked["record_every"]),
        ("the rule for stopping", run.until or "none", asked["until"] or "none"),
    ):
        if before != now:
            return f"{what} was {before} and is now {now}"
    moves = useful_moves(run.layout, move_names(asked["moves"]))
    if "moves" in options and moves != run.moves:  # otherwise a fit goes on with those it had
        before, now = (" and ".join(each) or "none" for each in (run.moves, moves))
        return f"the moves were {before} and are now {now}"
    if run.corpus.fingerprint != corpus.fingerprint:
        return "the documents or their preprocessing have changed"
    if not _same(old.labels, new.labels):
        return "the labels have changed"
    if not _same(old.words.seed_words, new.words.seed_words):
        return "the seed words have changed"
    if not _same((old.words, old.soft_links), (new.words, new.soft_links)):
        return "the lexicon or its options have changed"
    if not _same(*(getattr(each.prior, "features", None) for each in (old, new))):
        return "the covariates, their formula or the encoder have changed"
    priors = [{**each.fixed, **each.sampled} for each in (old, new)]
    for name in priors[0] | priors[1]:
        if not _same(*(each.get(name) for each in priors)):
            return f"the prior {name} has changed"
    return None if _same(old, new) else "the model has changed"


def is_settled(result: Fit) -> bool:
    """Tell whether ``until="settled"`` has ended a fit, or would."""
    log_joints = run_of(result).history.variables["log_joint"]
    return has_settled(log_joints, result.corpus.num_tokens, result.num_sweeps)


def _same(first: Any, second: Any) -> bool:
    if is_dataclass(first) or is_dataclass(second):
        return type(first) is type(second) and all(
            _same(getattr(first, each.name), getattr(second, each.name))
            for each in fields(first)
            if each.compare
        )
    if isinstance(first, Mapping):
        return set(first) == set(second) and all(_same(first[key], second[key]) for key in first)
    if isinstance(first, tuple | list):
        return len(first) == len(second) and all(map(_same, first, second))
    if sparse.issparse(first):
        return bool(first.shape == second.shape and (first != second).nnz == 0)
    if first is None or second is None or isinstance(first, str):
        return type(first) is type(second) and first == second
    return bool(np.array_equal(first, second, equal_nan=True))
