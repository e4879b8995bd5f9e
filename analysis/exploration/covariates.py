"""Who talks about what, and when: topic shares against the documents' own columns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crosstopic.analysis.diagnostics.topic_alignment import alignment
from crosstopic.analysis.exploration.clusters import link_units, plain_cluster
from crosstopic.analysis.exploration.regression import Estimates, regress
from crosstopic.analysis.measures.inputs import languages_with_words, with_names
from crosstopic.corpus import CrosstopicError, CrosstopicWarning
from crosstopic.corpus.internal import warn
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    Floats,
    chain_view,
    pooled_view,
    run_of,
    tail_of,
)
from crosstopic.models.internal import Covariates, Design, Indices, in_order

PREVALENCE_COLUMNS = ("topic", "name", "share", "lower", "upper", "chains_agreeing", "cluster")
_MOST_VALUES, _MOST_CELLS, _MOST_POINTS = 30, 500, 100
_TREND = "bs(x, df=5)"


class AlignmentWarning(CrosstopicWarning):
    """Languages are compared on topics that do not mean the same in them."""


def effects(
    result: Fit,
    formula: str | None = None,
    *,
    cluster: str | None = None,
    level: float = 0.9,
    verdicts: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Estimate how each topic's share of a document changes with the documents' own columns.

    It works on any fit. Translations and copies of a text count once. The intervals hold the
    sampling of documents, the uncertainty of their shares, and the spread between the chains that
    have the topic. Each is for one effect alone, so at the default level one in ten effects of pure
    noise excludes zero.

    Parameters
    ----------
    formula
        Such as ``"party + bs(year, df=4)"``. By default the model's own ``prevalence``.
    cluster
        A column, such as the speaker, within which documents are not independent. By default it is
        any column that plainly groups the documents, and within which a term is constant.
        ``"id"`` takes all documents as independent.
    verdicts
        A table from `alignment`, for the warning when ``lang`` is in the formula. By default it is
        made from what the fit holds.

    Returns
    -------
    A DataFrame with a row for each ``topic`` and ``term``: the ``estimate``, ``lower`` and
    ``upper``, in units of topic share, and ``chains_agreeing``, the share of the chains that have
    the topic and the estimate's sign. Do not rely on an effect for which that is below 1. If
    the documents were clustered, ``cluster`` names the column.

    Examples
    --------
    >>> from crosstopic.corpus import Corpus, sample_documents
    >>> from crosstopic.inference import fit
    >>> from crosstopic.models import PLTM
    >>> result = fit(PLTM(8), Corpus(sample_documents(["en", "de"])), num_sweeps=50)
    >>> effects(result, "response").term.unique().tolist()
    ['Intercept', 'response']
    """
    tail, own = tail_of(level), model_formula(result)
    if (formula := own if formula is None else formula) is None:
        raise CrosstopicError(
            'the model has no prevalence formula, so give one, such as effects(result, "party")'
        )
    documents, units = result.corpus.documents, link_units(result.corpus, by_language=True)
    design = Design.of(formula, documents, units)
    if "lang" in design.sources:
        _warn_of_unshared_topics(result, verdicts)
    else:
        units = link_units(result.corpus, by_language=False)
        design = Design.of(design.formula, documents, units)
    standard = design.standard(design.matrix(documents, units))
    terms = pd.DataFrame({"term": design.names})
    cluster = _cluster(result, cluster, units, standard, design.sources)
    found = regress(result, units, standard, design.basis, tail, cluster)
    return _table(result, terms, found, "estimate", cluster)


def prevalence(
    result: Fit,
    by: str | Sequence[str],
    *,
    cluster: str | None = None,
    level: float = 0.9,
    verdicts: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Estimate each topic's mean share of a document for each value of one or more columns.

    The intervals and the options are those of `effects`. One column of numbers or dates may have
    more than 30 values. It is smoothed by a spline, and shown at up to 100 of them.

    Returns
    -------
    A DataFrame with a row for each ``topic`` and value of ``by``: the ``share``, ``lower`` and
    ``upper``, and ``chains_agreeing``, here the share of the chains that have the topic. As in the
    exports, a column of ``by`` with one of those names, or ``name``, gets the suffix ``_own``.
    """
    tail, names = tail_of(level), [by] if isinstance(by, str) else by
    run_of(result)
    if not isinstance(names, Sequence) or not names or len(set(names)) < len(names):
        raise CrosstopicError(f"by must name one or more different columns, not {by!r:.60}")
    units = link_units(result.corpus, by_language="lang" in names)
    covariates, firsts = Covariates(result.corpus.documents), np.unique(units, return_index=True)[1]
    codes, trends = {}, {}
    for name in names:
        codes[name], numbers = _ranks(covariates, name, units)
        if numbers is not None and codes[name].max() >= _MOST_VALUES:
            trends[name] = numbers[firsts]
    if len(trends) > 1:
        raise CrosstopicError(
            f"only one of {' and '.join(trends)} can be smoothed; round the others"
        )
    ranks = pd.DataFrame({name: codes[name][firsts] for name in names})
    design, shown = _cell_design(ranks, trends)
    if "lang" in names:
        _warn_of_unshared_topics(result, verdicts)
    cluster = _cluster(result, cluster, units, design, names)
    found = regress(result, units, design, design[shown], tail, cluster)
    values = result.corpus.documents[list(names)].iloc[firsts[shown]].reset_index(drop=True)
    values.columns = [f"{name}_own" if name in PREVALENCE_COLUMNS else name for name in names]
    table = _table(result, values, found, "share", cluster)
    table[["share", "lower", "upper"]] = table[["share", "lower", "upper"]].clip(0, 1)
    has_topic = pooled_view(result).weights > 0
    return table.assign(chains_agreeing=has_topic.mean(axis=0)[table["topic"]])


def model_formula(result: Fit) -> str | None:
    """Return the formula of a fit's ``prevalence``, if it has one."""
    features = getattr(run_of(result).layout.structure.prior, "features", None)
    return None if features is None or features.design is None else str(features.design.formula)


def formula_design(result: Fit, formula: str) -> Design:
    """Return what a formula makes of the documents' columns, or refuse it."""
    return Design.of(formula, result.corpus.documents, link_units(result.corpus, by_language=True))


def terms_in_words(design: Design) -> dict[str, str]:
    """Spell each term out, with the level that a category is compared with."""
    terms = {name: name for name in design.names}
    for factor, (first, *others) in design.levels.items():
        for level in others:
            code, words = f"{factor}[T.{level}]", f"{factor} {level} vs {first}"
            terms = {name: each.replace(code, words) for name, each in terms.items()}
    return terms


def _ranks(covariates: Covariates, name: str, units: Indices) -> tuple[Indices, Floats | None]:
    """Return the place of each document's value among a column's, and any numbers."""
    if (kind := covariates.kind(name)) != "category":
        numbers = covariates.numbers(name, kind)
        covariates.require_agreement(name, numbers, units)
        return np.unique(numbers, return_inverse=True)[1], numbers
    texts = covariates.texts(name)
    covariates.require_agreement(name, texts, units)
    levels = in_order(set(texts), covariates.declared_order(name))
    if len(levels) > max(10, (units.max() + 1) / 2):
        cause = f"with {len(levels):,} levels the column looks like an id, not a category"
        covariates.refuse(name, pd.Series(texts).duplicated(keep=False).argmin(), cause)
    return pd.Index(levels, dtype=object).get_indexer(texts), None


def _cell_design(ranks: pd.DataFrame, trends: dict[str, Floats]) -> tuple[Floats, Indices]:
    """Return a mean, or a spline, for each combination of values; and the units to show."""
    categories = [name for name in ranks if name not in trends]
    cells = (
        ranks.groupby(categories).ngroup().to_numpy() if categories else np.zeros(len(ranks), int)
    )
    if cells.max() >= _MOST_CELLS:
        raise CrosstopicError(
            f"{' and '.join(categories)} make {cells.max() + 1:,} groups; the most is {_MOST_CELLS}"
        )
    blocks, shown = [], []
    for cell in range(cells.max() + 1):
        members = np.flatnonzero(cells == cell)
        columns, points = np.ones((len(members), 1)), np.zeros(1, int)
        for numbers in trends.values():
            points = np.unique(numbers[members], return_index=True)[1]
            own = pd.DataFrame({"x": numbers[members]})
            if len(points) > 1:
                columns = Design.of(_TREND if len(points) >= 10 else "x", own).matrix(own)
            points = points[
                np.unique(np.linspace(0, len(points) - 1, _MOST_POINTS).round().astype(int))
            ]
        blocks.append(np.zeros((len(ranks), columns.shape[1])))
        blocks[-1][members] = columns
        shown.append(members[points])
    order = ranks.iloc[np.concatenate(shown)].sort_values(list(ranks.columns))
    return np.hstack(blocks), order.index.to_numpy()


def _cluster(
    result: Fit, given: str | None, units: Indices, design: Floats, used: Sequence[str]
) -> str | None:
    firsts = np.unique(units, return_index=True)[1]
    return plain_cluster(result.corpus, firsts, design, used) if given is None else given


def _table(
    result: Fit, rows: pd.DataFrame, found: Estimates, name: str, cluster: str | None
) -> pd.DataFrame:
    result.posterior  # noqa: B018 (it warns of a fit that has only its last sweeps)
    table = pd.DataFrame({"topic": range(result.num_topics)}).merge(rows, how="cross")
    columns = {name: found.estimate, "lower": found.lower, "upper": found.upper}
    columns["chains_agreeing"] = found.chains_agreeing
    table = table.assign(**{key: each.T.ravel() for key, each in columns.items()})
    return with_names(table if cluster is None else table.assign(cluster=cluster), result, None)


def _warn_of_unshared_topics(result: Fit, verdicts: pd.DataFrame | None) -> None:
    if len(languages_with_words(result.corpus)) < 2:
        return
    if verdicts is None:
        verdicts = alignment(result)
    elif not isinstance(verdicts, pd.DataFrame) or not {"topic", "verdict"} <= set(verdicts):
        raise CrosstopicError("verdicts must be a table from alignment")
    apart = verdicts["verdict"].isin(["misaligned", "one-language"])
    if not chain_view(result).transfer_levels:  # then only seeds or chance line a topic up
        seeded = chain_view(result).layout.seeds[:, verdicts["topic"]].any(axis=0)
        apart |= (verdicts["verdict"] == "unknown") & ~seeded
    if len(topics := verdicts["topic"][apart].unique()):
        listed = ", ".join(map(str, sorted(topics)[:20])) + ", …" * (len(topics) > 20)
        warn(
            f"languages are compared on topics that are not shared by them ({listed}), so a "
            "difference there may be one of meaning and not of prevalence; see alignment",
            AlignmentWarning,
            stacklevel=3,
        )
