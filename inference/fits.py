"""`fit`: from a program and a corpus to chains."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import (
    Source,
    by_kind,
    call_of,
    changed_fields,
    source_of,
    takes,
    warn,
)
from crosstopic.inference.arrays.checks import check_indices
from crosstopic.inference.held_back import read_held_back
from crosstopic.inference.mcmc.loop import sample
from crosstopic.inference.mcmc.starts import random_chain
from crosstopic.inference.options import Options, ProcessOptions, SavedOptions
from crosstopic.inference.results.fit import Fit, fit_state, sweep_estimate, warn_unless_settled
from crosstopic.inference.results.top_words import renamed
from crosstopic.inference.samplers.moves import useful_moves
from crosstopic.inference.state import FROM_A_FIT, FitState
from crosstopic.inference.steps import Step, Steps, outer_step
from crosstopic.inference.structure import Model, Structure, name_of

_SEGREGATED = 0.5


@takes(Options)
def fit(model: Model, corpus: Corpus, **options: Any) -> Fit:
    """Sample a model's topics by exact Gibbs sweeps.

    Ctrl-C ends the run early with a warning, and returns the sweeps done so far.

    Parameters
    ----------
    model
        A model of the zoo, or any function of a corpus that is made of the same blocks.

    Other Parameters
    ----------------
    {options}

    Examples
    --------
    >>> from crosstopic.corpus import Corpus, sample_documents
    >>> from crosstopic.models import PLTM
    >>> result = fit(PLTM(8), Corpus(sample_documents(languages=["en", "de"])), num_sweeps=50)
    >>> result.top_words(3).shape
    (8, 2)
    """
    return fit_with(model, corpus, Options(**by_kind(options, Options)[0]))


def fit_with(model: Model, corpus: Corpus, options: Options) -> Fit:
    """Do what `fit` does, with its options as one object."""
    state = planned_state(model, corpus, options)
    earlier = fit_state(options.init) if isinstance(options.init, Fit) else None
    state = replace(state, steps=_first_steps(model, corpus, options))
    result = Fit(sample(state, options, Fit, earlier))
    if options.until:
        warn_unless_settled(result)
    if result.forest.num_concepts and (split := sweep_estimate(result).segregation()) > _SEGREGATED:
        warn(
            f"topics split by language (segregation {split:.2f}, where 1 means that none is "
            "shared); try a larger alpha and beta, a fuller lexicon, or some linked documents"
        )
    return result


def _first_steps(model: Model, corpus: Corpus, options: Options) -> Steps:
    """Return the command that is being run, or else this call after any that made its start."""
    if step := outer_step():
        return (replace(step, samples=True),)
    settings, earlier = changed_fields(options), Steps()
    for field in fields(ProcessOptions):
        settings.pop(field.name, None)
    if isinstance(options.init, Fit) and (earlier := fit_state(options.init).steps_as_run):
        settings["init"] = Source("result")
    if options.num_sweeps is None:
        settings["until"] = "settled"
    settings |= {"num_chains": options.num_chains, "seed": options.seed}
    settings["num_sweeps"] = options.most_sweeps
    parts = {"corpus": source_of("corpus", corpus), "model": source_of("model", model)}
    lines = [f"{name} = {part.text}" for name, part in parts.items() if part.text != name]
    lines.append(Step.of(call_of("fit", Source("model"), Source("corpus"), **settings)).code)
    inputs = tuple(each for part in parts.values() for each in part.inputs)
    return (*earlier, Step("\n".join(lines), inputs, samples=True))


def planned_state(model: Model, corpus: Corpus, options: Options) -> FitState:
    """Read the program, and return the state of a fit that has no chains yet."""
    structure, pairs, untied = read_held_back(model, corpus, options.hold_back, options.seed)
    if "paths" in options.keep and structure.forest.is_flat:
        raise CrosstopicError("there are no paths to keep, since the model has no lexicon")
    if options.init == "linked" and not structure.layout.is_linked.any():
        raise CrosstopicError("init='linked' needs a model that links documents across languages")
    seeds = structure.words.seed_words
    names = {topic: name for topic, name in enumerate(seeds.names if seeds else ()) if name}
    state = FitState(
        model_name=name_of(model),
        corpus=corpus,
        structure=structure,
        options=SavedOptions.among(vars(options)),
        start=_start_of(options),
        planned_sweeps=options.most_sweeps,
        topic_names=renamed({}, names, structure.num_topics),
        held_pairs=pairs,
        untied=untied,
    )
    if options.num_sweeps is None:
        state = state.with_options(until="settled")
    if isinstance(options.init, Fit):
        _check_earlier(options.init, state)
    for factor in structure.factors:
        if advice := factor.advice(structure.layout):
            warn(advice)
    return state.with_options(moves=useful_moves(structure, options.moves or ()))


def from_assignments(
    model: Model, corpus: Corpus, topics: ArrayLike, *, num_sweeps: int = 0, seed: int = 0
) -> Fit:
    """Return the fit whose (chain, token) topics are given, as if after ``num_sweeps``."""
    state, chains = planned_state(model, corpus, Options(num_sweeps=num_sweeps, seed=seed)), []
    for number, own in enumerate(np.atleast_2d(topics)):
        check_indices(own, corpus.num_tokens, state.structure.num_topics, "topic assignments")
        chain = random_chain(state.structure, seed, number)
        chains.append(replace(chain, topics=own.astype(np.uint16)))
    steps = tuple(filter(None, [outer_step()]))
    return Fit(replace(state.with_chains(chains), num_sweeps=state.planned_sweeps, steps=steps))


def changed_setting(earlier: Fit, model: Model, corpus: Corpus, **options: Any) -> str | None:
    """Name the first difference from ``fit(model, corpus, **options)``, or return None.

    When to stop, the sampler and what is kept are not compared, nor which fit a run started from.
    """
    state, asked = fit_state(earlier), Options(**options)
    old, new = state.structure, read_held_back(model, corpus, asked.hold_back, asked.seed)[0]
    # Unless others are asked for, a fit goes on with the moves that it had.
    moves = useful_moves(old, asked.moves or ()) if "moves" in options else state.moves
    saved = state.options
    wanted = replace(asked, moves=moves, sampler=saved.sampler, keep=saved.keep, until=saved.until)
    settings = [
        ("the model", state.model_name, name_of(model)),
        ("the number of topics", old.num_topics, new.num_topics),
        ("the number of chains", earlier.num_chains, asked.num_chains),
        ("the start", state.start, _start_of(asked)),
    ]
    for name, before in vars(state.options).items():
        settings.append((f"the option {name}", before, getattr(wanted, name)))
    for what, before, now in settings:
        if before != now:
            return f"{what} was {_in_words(before)} and is now {_in_words(now)}"
    if state.corpus.fingerprint != corpus.fingerprint:
        return "the documents or their preprocessing have changed"
    return _changed_part(old, new)


def _start_of(options: Options) -> str:
    return FROM_A_FIT if isinstance(options.init, Fit) else str(options.init)


def _check_earlier(earlier: Fit, state: FitState) -> None:
    if earlier.num_topics != (size := state.structure.num_topics):
        raise CrosstopicError(f"init has {earlier.num_topics} topics, but the model has {size}")
    held = [(each.held_pairs, each.untied) for each in (fit_state(earlier), state)]
    if state.options.hold_back and sweep_estimate(earlier).transfer_levels and not _same(*held):
        warn(
            "init may have seen what hold_back keeps from this fit, so alignment can call too "
            "many topics shared; give both fits the same hold_back and seed"
        )


def _in_words(value: Any) -> str:
    if isinstance(value, tuple):
        return " and ".join(value) or "none"
    return "none" if value is None else str(value)


def _changed_part(old: Structure, new: Structure) -> str | None:
    if not _same(old.words.seed_words, new.words.seed_words):
        return "the seed words have changed"
    for factor in (*old.factors, *new.factors):
        if factor.inputs and not _same(old.factor(factor.kind), new.factor(factor.kind)):
            return f"{factor.inputs} have changed"
    priors = [{**each.priors.fixed, **each.priors.sampled} for each in (old, new)]
    for name in priors[0] | priors[1]:
        if not _same(*(each.get(name) for each in priors)):
            return f"the prior {name} has changed"
    return None if _same(old, new) else "the model has changed"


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
