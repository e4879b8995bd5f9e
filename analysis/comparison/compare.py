"""`compare`: several models on one corpus, one split and one set of word pairs."""

import dataclasses
import math
import numbers
import sys
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import pandas as pd

from crosstopic.analysis.comparison.conclusion import (
    Candidate,
    advise,
    conclude,
    differing_sizes,
    still_climbing,
    what_more_buys,
)
from crosstopic.analysis.comparison.grid import Grid, Job
from crosstopic.analysis.comparison.plan import Amount, Condition, Plan, amounts_of
from crosstopic.analysis.comparison.scores import Chain, commonest, scores_of
from crosstopic.analysis.comparison.splits import given_split, warn_of_repeats, with_tests
from crosstopic.analysis.measures.definition import Measure
from crosstopic.analysis.measures.estimates import Estimate, estimate, posterior_estimate
from crosstopic.analysis.measures.evaluation import named_measures
from crosstopic.analysis.measures.inputs import as_list
from crosstopic.analysis.measures.standard import STANDARD
from crosstopic.analysis.measures.word_pairs import Pairs
from crosstopic.analysis.prose import listed
from crosstopic.analysis.verdicts.grades import middle_grade
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents, StrPath, warn
from crosstopic.inference import Fit
from crosstopic.inference.internal import Model, lexicon_of, whole_number
from crosstopic.models import SoftLink

_LINKED_ONLY = dataclasses.replace(
    STANDARD["retrieval"], name="retrieval_linked_only", priority=None
)
# It then goes before the measures of labels and responses, which see only one target.
_OF_ALL_LANGUAGES = dataclasses.replace(STANDARD["similarity"], priority=2.5)
_WORDS = ("level", "grade", "transfer", "verdict")
_ABOUT = ("source", "target", "conclusion", "advice")
_RUN = ("seconds", "error", "num_topics", "num_sweeps", "num_chains")
_OTHER_COLUMNS = ("model", *Amount._fields, _LINKED_ONLY.name, *_WORDS, *_RUN, *_ABOUT)
_ENDS = {True: "higher", False: "lower", None: "neither"}
_SUBSETS, _MOST_SUBSETS = 3, 1_000
_WITH_WORDS = ("word", "both", "word+encoder", "all")
_SPREADS = ("_sd", "_low", "_high")


def compare(
    models: Mapping[Any, Model] | Iterable[Model],
    documents: Documents,
    *,
    measures: Iterable[Measure] | Measure = (),
    pairs: Pairs | None = None,
    links: int | Iterable[int] | None = None,
    lexicon_share: float | Iterable[float] | None = None,
    folds: int = 1,
    subsets: int = _SUBSETS,
    reference: Documents | None = None,
    test: Documents | None = None,
    source: str | None = None,
    target: str | None = None,
    margin: float = 0.02,
    chain: Chain = None,
    num_sweeps: int = 1000,
    store: StrPath | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Fit several models alike, measure them on held-out documents, and name the best.

    Parameters
    ----------
    models
        Models by name, or a list, which is named by class. They may differ in K, but
        `choose_topics` is the way to choose it.
    documents
        A ``split`` column of ``train``, ``reference`` and ``test`` is followed. Without test
        documents, a seeded fifth of the link groups is held out.
    measures
        Your own, which are taken beside the standard ones.
    pairs
        Translations for CVL, as `transfer` takes them. By default they are drawn from the models'
        lexicons, or else found in held-out links. Models with a ``lexicon`` lose them.
        ``similarity`` takes them too, with all pairs of the models' lexicons and encoders.
    links, lexicon_share
        Train on so many links, and on this share of each lexicon. A withheld link keeps only its
        source document. A list gives a learning curve, and the index a level of that name.
    folds
        From 2 up, cross-validate by link over the training and test documents together.
    subsets
        How many times the nested subsets of ``links`` and ``lexicon_share`` are drawn.
    reference, test
        Documents that replace the ``split`` column's own. CNPMI uses the reference or, without
        one, the test documents.
    source, target
        The languages that are measured, by default the first two. All are trained on. Without
        ``target``, ``similarity`` and ``grade`` cover all the other languages.
    margin
        The least gap that matters: in shares, in nats per token, or as a share of the MSE.
    chain
        By default the posterior is measured. ``"each"`` gives the mean of the chains' last sweeps,
        and a number one of them.
    store
        A folder that keeps each finished fit, so that none is sampled twice.
    executor
        A `concurrent.futures` executor or a Dask client, which runs the fits side by side.
    num_sweeps, **options
        The options of `fit` and of `Corpus`. ``checkpoint`` is a folder here. What ``monitors`` and
        ``keep`` record is in the stored fits, and in those that ``measures`` are given.

    Returns
    -------
    DataFrame
        A row per model: those measures that the data allows, then
        ``level``, ``grade`` (`report`'s verdict on transfer), ``transfer`` (that of
        `transfer_verdict`, by the word pairs alone), ``verdict`` (on convergence), ``seconds``,
        ``error``, which says why a variant could not be fitted, and ``num_topics``, ``num_sweeps``
        and ``num_chains``. Each measure has its deviation over chains in ``NAME_sd``, and a 95%
        interval in ``NAME_low`` and ``NAME_high``. The last columns let a saved or joined table
        keep its meaning: ``NAME_better`` for your own measures, ``source``, ``target``,
        ``conclusion`` and ``advice``. ``attrs`` hold those four, ``best``, ``best_level``,
        ``notes``, ``pairs``, and the ``files`` of the stored fits.

    Examples
    --------
    >>> from crosstopic.corpus import sample_documents
    >>> from crosstopic.models import LDA, PLTM
    >>> documents = sample_documents(languages=["en", "de"])
    >>> table = compare({"none": LDA(8), "links": PLTM(8)}, documents, num_sweeps=200)
    >>> table.attrs["best_level"]
    'document'
    """
    named, amounts = _named(models), amounts_of(links, lexicon_share)
    num_sweeps, folds = whole_number("num_sweeps", num_sweeps, 1), whole_number("folds", folds, 1)
    subsets, own = whole_number("subsets", subsets, 1, _MOST_SUBSETS), _own_measures(measures)
    if not isinstance(margin, numbers.Real) or not 0 <= margin <= sys.float_info.max:
        raise CrosstopicError(f"margin must be a number from 0 up, not {margin!r:.40}")
    if folds > 1 and test is not None:
        raise CrosstopicError("folds make test sets of their own; give either folds or test")
    if lexicon_share is not None and all(lexicon_of(model) is None for model in named.values()):
        raise CrosstopicError("lexicon_share needs a model with a lexicon, such as WordTransfer")
    if subsets != _SUBSETS and links is None and lexicon_share is None:
        raise CrosstopicError("subsets applies only with links or lexicon_share")
    _check_start(named, options.get("init"))
    if isinstance(documents, Corpus):
        raise CrosstopicError(
            "compare makes a corpus of the training part itself: pass corpus.documents, and the "
            "options of Corpus"
        )
    # A short run still needs enough draws for a verdict.
    options = {"record_every": min(10, max(1, num_sweeps // 20))} | options
    grid = Grid(store, num_sweeps=num_sweeps, executor=executor, **options)
    if chain not in (None, "each"):
        chain = whole_number("chain", chain, 0)
        if chain > (last := grid.options.num_chains - 1):
            raise CrosstopicError(f"there is no chain {chain}: the chains are 0 to {last}")
    splits = with_tests(given_split(documents, reference, test), folds, grid.seed)
    leaks = [splits[0].note]
    if isinstance(grid.options.init, Fit):
        seen = grid.options.init.corpus.documents
        leaks.append(warn_of_repeats(splits[0].test, seen, "test", "the corpus of init"))
    plan = Plan(named, splits, (source, target), amounts, subsets, grid)
    jobs, pairs_note = plan.jobs(pairs, [*STANDARD, *own], chain)  # names survive pickling
    jobs = dict(zip(jobs, grid.run(list(jobs.values())), strict=True))
    _try_linked_alone(plan, jobs, chain)
    curves = {"links": links, "lexicon_share": lexicon_share}
    axes = [name for name, option in curves.items() if isinstance(option, Iterable)]
    standard = STANDARD | ({"similarity": _OF_ALL_LANGUAGES} if len(plan.translations) > 1 else {})
    table = _table(plan, jobs, [*standard.values(), _LINKED_ONLY, *own], axes, float(margin))
    notes = [_sizes_note(plan, grid), pairs_note, _similarity_note(plan), *_fit_notes(plan, jobs)]
    table.attrs["notes"] = list(filter(None, [*notes, *leaks]))
    table.attrs["measures"] = {each.name: each.meaning for each in own}
    table.attrs["files"] = _files(grid, jobs)
    return table


def _check_start(models: Mapping[Any, Model], init: Any) -> None:
    """Soft links have their own start, so no other can be chosen for them."""
    soft = [str(name) for name, model in models.items() if isinstance(model, SoftLink)]
    if soft and isinstance(init, str) and init != "auto":
        message = (
            f"init={init!r} does not apply to {', '.join(soft)}: soft links have their own start"
        )
        if len(soft) == len(models):
            raise CrosstopicError(message)
        warn(message, stacklevel=3)


def _own_measures(measures: Any) -> list[Measure]:
    own = [each for name, each in named_measures(measures).items() if name not in STANDARD]
    for name in (each.name for each in own):
        if name in _OTHER_COLUMNS or name.endswith((*_SPREADS, "_better")):
            raise CrosstopicError(f"the table has another use for the name {name}; rename yours")
    return own


def _files(grid: Grid, jobs: Mapping[Condition, Job]) -> dict[str, list[str]]:
    """Return each model's stored fits, by amount of data, fold and subset."""
    files: dict[str, list[str]] = {}
    for condition, job in jobs.items():
        if grid.store and job.measured:
            files.setdefault(str(condition.name), []).append(
                str(grid.store.path(job.key, *job.sweeps))
            )
    return files


def _named(models: Any) -> dict[Any, Model]:
    if not isinstance(models, Iterable) or isinstance(models, str):
        raise CrosstopicError(
            f"models must be a mapping such as {{'documents': PLTM(50)}}, not {models!r:.60}"
        )
    named = dict(models) if isinstance(models, Mapping) else {}
    for model in () if isinstance(models, Mapping) else models:
        name = getattr(model, "__name__", type(model).__name__)
        if name in named:
            raise CrosstopicError(f"two models are called {name}; name them, in a mapping")
        named[name] = model
    if not named:
        raise CrosstopicError("models is empty, so there is nothing to compare")
    return named


def _try_linked_alone(plan: Plan, jobs: Mapping[Condition, Job], chain: Chain) -> None:
    """Add what the linked documents alone retrieve, since many unlinked ones can drown them."""
    sweep, smaller, errors = plan.grid.options.most_sweeps, {}, dict[Condition, Exception]()
    for condition, job in jobs.items():
        try:
            if (
                job.measured
                and job.measured[sweep].uses_links
                and (corpus := plan.linked_alone(condition))
            ):
                measure = partial(
                    scores_of, measures=[_LINKED_ONLY], chain=chain, **plan.held_out[condition.fold]
                )
                smaller[condition] = dataclasses.replace(job, corpus=corpus, measure=measure)
        except CrosstopicError as error:  # as when min_df leaves so few documents no word
            errors[condition] = error
    for condition, job in zip(smaller, plan.grid.run(list(smaller.values())), strict=True):
        if job.error is not None:
            errors[condition] = job.error
            continue
        scores, posterior, _ = job.measured[sweep]
        jobs[condition].measured[sweep].scores |= scores
        jobs[condition].measured[sweep].posterior |= posterior
    for condition, cause in errors.items():
        note = f"The fit on the linked documents alone failed: {cause}"
        jobs[condition].measured[sweep].notes.append(note)


def _candidate(name: Any, jobs: Sequence[Sequence[Job]], measures: Sequence[Measure]) -> Candidate:
    """Pool a row's (fold, subset) fits."""
    for failed in (each for fold in jobs for each in fold if each.error is not None):
        return Candidate(name, words={"error": str(failed.error)})
    folds = [[own for each in fold for own in each.measured.values()] for fold in jobs]
    variant = Candidate(name, words={"error": ""}, num_topics=folds[0][0].num_topics)
    for measure in measures:
        scores = [[each.scores.get(measure.name, []) for each in fold] for fold in folds]
        pooled = estimate(measure, scores)
        if measure.name in folds[0][0].posterior:
            scores = [[each.posterior.get(measure.name, []) for each in fold] for fold in folds]
            pooled = posterior_estimate(measure, scores, pooled)
        if pooled:
            variant.estimates[measure.name] = pooled
    for column in _WORDS:
        if words := [each.words[column] for fold in folds for each in fold if column in each.words]:
            variant.words[column] = (middle_grade if column == "grade" else commonest)(words)
    return variant


def _table(
    plan: Plan,
    jobs: Mapping[Condition, Job],
    measures: list[Measure],
    axes: list[str],
    margin: float,
) -> pd.DataFrame:
    variants: dict[tuple[Any, Amount], Candidate] = {}
    shared: dict[Condition, Candidate] = {}
    rows = []
    for name in plan.models:
        for amount in plan.amounts:
            conditions = plan.conditions(name, amount)
            own = [[jobs[condition] for condition in fold] for fold in conditions]
            variant = shared.setdefault(conditions[0][0], _candidate(name, own, measures))
            variants[name, amount] = variant
            seconds = pd.Series([each.seconds for fold in own for each in fold]).mean()
            labels = {"model": name, **{axis: getattr(amount, axis) for axis in axes}}
            run = {"seconds": seconds, "num_topics": float(variant.num_topics or math.nan)}
            run |= {each: getattr(plan.grid.options, each) for each in ("num_sweeps", "num_chains")}
            rows.append(labels | variant.words | _figures(variant.estimates) | run)
    table = pd.DataFrame(rows).set_index(["model", *axes])
    found = [each.name for each in measures if each.name in table]
    details = [name + ending for ending in _SPREADS for name in found]
    table = table.reindex(columns=[*found, *_WORDS, *_RUN, *details])
    table.attrs = _findings(variants, plan.amounts, axes, margin)
    table.attrs["pairs"] = plan.pairs.to_numpy().tolist()
    table.attrs.update(zip(("source", "target"), plan.languages, strict=True))
    for each in measures:
        if each.name in found and each.name not in (*STANDARD, _LINKED_ONLY.name):
            table[f"{each.name}_better"] = _ENDS[each.higher_is_better]
            table.attrs.setdefault("titles", {})[each.name] = each.title or each.name
    # Files and `pandas.concat` drop the attrs, so what a reader must know is in columns too.
    for name in _ABOUT:
        table[name] = "\n".join(as_list(table.attrs[name]))
    return table


def _figures(estimates: Mapping[str, Estimate]) -> dict[str, float]:
    figures: dict[str, float] = {}
    for name, each in estimates.items():
        low, high = each.interval()
        figures |= {name: each.mean, f"{name}_sd": each.spread}
        figures |= {f"{name}_low": low, f"{name}_high": high}
    return figures


def _findings(
    variants: Mapping[tuple[Any, Amount], Candidate],
    amounts: Sequence[Amount],
    axes: Sequence[str],
    margin: float,
) -> dict[str, Any]:
    """Conclude at each amount of data. ``best`` is the winner at the largest."""
    texts, advice = [], []
    for amount in amounts:
        own = [variant for (_, at), variant in variants.items() if at == amount]
        conclusion = conclude(own, margin)
        where = ", ".join(f"{axis}={getattr(amount, axis):g}" for axis in axes)
        prefix = f"With {where}: " if axes else ""
        texts.append(prefix + conclusion.text)
        advice += [prefix + sentence for sentence in advise(own, margin)]
    for axis in axes:
        values = sorted({getattr(amount, axis) for amount in amounts})[-2:]
        ends = [amounts[-1]._replace(**{axis: value}) for value in values]
        if len(ends) == 2:
            curves = {name: [variants[name, end] for end in ends] for name, _ in variants}
            advice += what_more_buys(curves, f"From {axis}={values[0]:g} to {values[1]:g}", margin)
    every = list(variants.values())
    return {
        "conclusion": "\n".join(texts),
        "best": conclusion.best,
        "best_level": conclusion.best_level,
        "advice": advice + still_climbing(every) + differing_sizes(every),
    }


def _sizes_note(plan: Plan, grid: Grid) -> str:
    split, folds = plan.splits[0], len(plan.splits)
    note = (
        f"{f'In the first of {folds} folds, there' if folds > 1 else 'There'} are "
        f"{len(split.train):,} training documents with {plan.all_links[0]:,} "
        f"{'-'.join(plan.languages)} links, {len(split.reference):,} reference documents and "
        f"{len(split.test):,} test documents."
    )
    if grid.options.num_chains == 1:
        note += " One chain shows no spread, so the conclusion ignores the luck of the chain."
    return note


def _similarity_note(plan: Plan) -> str:
    sizes = [f"{len(own):,} {plan.languages[0]}-{lang}" for lang, own in plan.translations.items()]
    return f"Similarity is on {listed(sizes)} word pairs, the same for all." if sizes else ""


def _fit_notes(plan: Plan, jobs: Mapping[Condition, Job]) -> list[str]:
    """Return each note once, with the names of the models that it is about."""
    about: dict[str, dict[Any, None]] = {}
    for condition, job in jobs.items():
        for measured in job.measured.values():
            notes = list(measured.notes)
            if measured.words["level"] in _WITH_WORDS and lexicon_of(job.model) is None:
                notes.append(
                    "The word pairs could not be withheld from a lexicon inside a function, so "
                    "its CVL may be flattered."
                )
            for note in notes:
                about.setdefault(note, {})[condition.name] = None
    return [
        note if len(names) == len(plan.models) else f"{', '.join(map(str, names))}: {note}"
        for note, names in about.items()
    ]
