"""Who talks about what, and when: topic shares against the documents' own columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.analysis.covariates.clusters import link_units, plain_cluster
from crosstopic.analysis.covariates.regression import Regression
from crosstopic.analysis.covariates.ruler import Ruler, common_ruler
from crosstopic.analysis.measures.inputs import with_names
from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning
from crosstopic.corpus.internal import metadata_of, warn
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    Floats,
    fit_state,
    pooled_estimate,
    tail_of,
)
from crosstopic.models.internal import (
    Covariates,
    Design,
    Indices,
    document_lengths,
    main_languages,
    parse,
)

PREVALENCE_COLUMNS = (
    "topic",
    "name",
    "share",
    "lower",
    "upper",
    "chains_agreeing",
    "cluster",
    "ruler",
    "note",
)
_MOST_VALUES, _MOST_CELLS, _MOST_POINTS = 30, 500, 100
_BINS = 10
_ASSOCIATED = 0.05  # of the variation in language that a column explains
_LEANING, _CHANCE = 0.25, 3.0  # a level's excess in a language: as a share, and in deviations
_TREND = "bs(x, df=5)"


class AlignmentWarning(CrosstopicWarning):
    """A comparison between languages cannot be supported, and has no estimate."""


def effects(
    result: Fit,
    formula: str | None = None,
    *,
    cluster: str | None = None,
    level: float = 0.9,
    source: str | None = None,
    verdicts: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Estimate how each topic's share of a document changes with the documents' own columns.

    It works on any fit. Translations and copies of a text count once. The intervals hold the
    sampling of documents, the uncertainty of their shares, and the spread between the chains that
    have the topic. Each is for one effect alone, so at the default level one in ten effects of pure
    noise excludes zero.

    Numbers and dates count from their means, so the intercept, and ``party`` in ``party * date``,
    hold at the mean date. Documents with a blank in a column are left out, with a warning.

    A term that compares documents of different languages, be it ``lang``, a country or a party,
    measures them all by the topics of one language. Its interval holds the error of that too.

    Parameters
    ----------
    formula
        Such as ``"party + bs(year, df=4)"``. By default the model's own ``prevalence``.
    cluster
        A column, such as the speaker, within which documents are not independent. By default it is
        any column that plainly groups the documents, and within which a term is constant.
        ``"id"`` takes all documents as independent.
    source
        The language whose topics measure the others. By default the first.
    verdicts
        A table from `alignment` with the same source, which tells whether languages can be
        compared. By default it is made from what the fit holds.

    Returns
    -------
    A DataFrame with a row for each ``topic`` and ``term``: the ``estimate``, ``lower`` and
    ``upper``, in units of topic share, and ``chains_agreeing``, the share of the chains that have
    the topic and the estimate's sign. Do not rely on an effect for which that is below 1. If
    the documents were clustered, ``cluster`` names the column. If languages are compared, ``ruler``
    names the one that measured a row, and ``note`` says why a row has no estimate.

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
    sources = parse(formula).columns
    chosen = _taking_part(result, sources)
    across = [name for name in sources if _tells_language(result.corpus, chosen, name)]
    units = link_units(result.corpus, chosen, by_language=bool(across))
    documents = _main_levels_first(result.corpus, chosen, sources)
    design = Design.of(formula, documents, units, centred=True)
    standard = design.standard(design.matrix(documents, units))
    cluster = _cluster(result, cluster, chosen, units, standard, sources)
    regression = Regression(result, chosen, units, standard, design.basis, tail, cluster)
    ruler = common_ruler(result, source, verdicts) if across else None
    # Slopes that differ by language are compared too, though no level is.
    compares_slopes = any(parse(formula).interacts(name) for name in across)
    columns = _columns(result, regression, ruler, compares_slopes)
    return _table(result, pd.DataFrame({"term": design.names}), columns, cluster)


def prevalence(
    result: Fit,
    by: str | Sequence[str],
    *,
    cluster: str | None = None,
    level: float = 0.9,
    source: str | None = None,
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
    fit_state(result)
    if not isinstance(names, Sequence) or not names or len(set(names)) < len(names):
        raise CrosstopicError(f"by must name one or more different columns, not {by!r:.60}")
    chosen = _taking_part(result, names)
    across = any(_tells_language(result.corpus, chosen, name) for name in names)
    units = link_units(result.corpus, chosen, by_language=across)
    covariates = Covariates(result.corpus.documents[chosen])
    firsts = np.unique(units, return_index=True)[1]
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
    cluster = _cluster(result, cluster, chosen, units, design, names)
    regression = Regression(result, chosen, units, design, design[shown], tail, cluster)
    ruler = common_ruler(result, source, verdicts) if across else None
    columns = _columns(result, regression, ruler, everywhere=True)
    values = pd.DataFrame({name: covariates.column(name).values() for name in names})
    values = values.iloc[firsts[shown]].reset_index(drop=True)
    values.columns = [f"{name}_own" if name in PREVALENCE_COLUMNS else name for name in names]
    table = _table(result, values, columns, cluster).rename(columns={"estimate": "share"})
    table[["share", "lower", "upper"]] = table[["share", "lower", "upper"]].clip(0, 1)
    has_topic = pooled_estimate(result).weights > 0
    agreeing = has_topic.mean(axis=0)[table["topic"]]
    return table.assign(chains_agreeing=np.where(table["share"].isna(), np.nan, agreeing))


def model_formula(result: Fit) -> str | None:
    """Return the formula of a fit's ``prevalence``, if it has one."""
    features = getattr(fit_state(result).structure.document_prior, "features", None)
    return None if features is None or features.design is None else str(features.design.formula)


def formula_design(result: Fit, formula: str) -> Design:
    """Return what a formula makes of the documents' columns, or refuse it."""
    sources = parse(formula).columns
    chosen = Covariates(result.corpus.documents).complete(sources)
    chosen = chosen & (document_lengths(result.corpus) > 0)
    units = link_units(result.corpus, chosen, by_language=True)
    return Design.of(formula, _main_levels_first(result.corpus, chosen, sources), units)


def ruler_of(table: pd.DataFrame) -> str:
    """Return the language that measured the others in a table, if it has such an estimate."""
    if "ruler" not in table:
        return ""
    rulers = table["ruler"][table["lower"].notna()].dropna()
    return str(max(rulers, default=""))


def terms_in_words(design: Design) -> dict[str, str]:
    """Spell each term out, with the level that a category is compared with."""
    terms = {name: name for name in design.names}
    for factor, (first, *others) in design.levels.items():
        for level in others:
            code, words = f"{factor}[T.{level}]", f"{factor} {level} vs {first}"
            terms = {name: each.replace(code, words) for name, each in terms.items()}
    return terms


def _taking_part(result: Fit, columns: Sequence[str]) -> NDArray[np.bool_]:
    """Return the (document,) mask of those that take part in a regression on some columns."""
    chosen = Covariates(result.corpus.documents).complete(columns, "are left out")
    # A level whose documents have no words, as stray rows after min_df, must get no term.
    chosen = chosen & (document_lengths(result.corpus) > 0)
    if not chosen.any():
        names = " and ".join(map(repr, columns))
        raise CrosstopicError(f"no document has a value in {names}, and words too")
    return chosen


def _main_levels_first(
    corpus: Corpus, chosen: NDArray[np.bool_], columns: Sequence[str]
) -> pd.DataFrame:
    """Return the chosen documents, in which no level of stray rows alone is the reference."""
    documents, reordered = corpus.documents[chosen], {}
    is_main = documents["lang"].isin(main_languages(corpus)).to_numpy(bool)
    for name in () if is_main.all() else columns:
        if (column := Covariates(documents).column(name)).kind == "category":
            levels = column.levels()
            order = sorted(levels.categories, key=set(levels[is_main]).__contains__, reverse=True)
            reordered[name] = levels.reorder_categories(order)
    return documents.assign(**reordered)


def _ranks(covariates: Covariates, name: str, units: Indices) -> tuple[Indices, Floats | None]:
    """Return the place of each document's value among a column's, and any numbers."""
    if (column := covariates.column(name)).kind != "category":
        numbers = covariates.numbers(name)
        covariates.require_agreement(name, numbers, units)
        return np.unique(numbers, return_inverse=True)[1], numbers
    codes = column.levels().codes.astype(np.int64)
    covariates.require_agreement(name, codes, units)
    if codes.max() + 1 > max(10, (units.max() + 1) / 2):
        cause = f"with {codes.max() + 1:,} levels the column looks like an id, not a category"
        covariates.refuse(name, pd.Series(codes).duplicated(keep=False).argmin(), cause)
    return codes, None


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
    result: Fit,
    given: str | None,
    chosen: NDArray[np.bool_],
    units: Indices,
    design: Floats,
    used: Sequence[str],
) -> str | None:
    firsts = np.flatnonzero(chosen)[np.unique(units, return_index=True)[1]]
    return plain_cluster(result.corpus, firsts, design, used) if given is None else given


def _tells_language(corpus: Corpus, chosen: NDArray[np.bool_], name: str) -> bool:
    """Tell whether a column's values go with languages, as those of a country or a party do."""
    column = Covariates(metadata_of(corpus)[chosen]).column(name)
    languages, values = corpus.document_languages[chosen], pd.Series(column.levels().codes)
    if column.kind != "category":
        values = np.ceil(_BINS * values.rank(pct=True))
    table = pd.crosstab(values.to_numpy(), languages).to_numpy(float)
    if min(table.shape) < 2 or len(table) == len(values):
        return False
    # One level may lean to a language although the others, which have most documents, do not.
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    excess = table - expected
    if (excess > np.maximum(_LEANING * table.sum(axis=1)[:, None], _CHANCE * expected**0.5)).any():
        return True
    # Goodman and Kruskal's τ, without the part that many small levels would get by chance.
    within = (table.sum() - (table**2 / table.sum(axis=1)[:, None]).sum()) / (
        len(values) - len(table)
    )
    overall = (table.sum() - (table.sum(axis=0) ** 2).sum() / table.sum()) / (len(values) - 1)
    return bool(within < (1 - _ASSOCIATED) * overall)


def _columns(
    result: Fit, regression: Regression, ruler: Ruler | None, everywhere: bool
) -> dict[str, Any]:
    """Return the (contrast, topic) figures, by the ruler where a contrast compares languages."""
    if ruler is None:
        return vars(regression.estimates())
    compares = regression.leaves(result.corpus.languages.index(ruler.source)) | everywhere
    columns = vars(regression.estimates(ruler))
    if not compares.all():
        for name, values in vars(regression.estimates()).items():
            columns[name][~compares] = values[~compares]
    notes = np.full(columns["estimate"].shape, "", object)
    for language, obstacles in ruler.obstacles.items():
        rows = compares & regression.rests_on(language)
        notes[rows] = np.where(notes[rows] == "", obstacles, notes[rows])
    for values in columns.values():
        values[notes != ""] = np.nan
    for note in dict.fromkeys(notes[(notes != "").all(axis=1), 0]):
        warn(f"a comparison of languages has no estimate: {note}", AlignmentWarning, stacklevel=3)
    name = ruler.source if ruler.neighbours else ""  # or else all keep their own shares
    rulers = np.broadcast_to(np.where(compares, name, "")[:, None], notes.shape)
    return columns | {"ruler": rulers, "note": notes}


def _table(
    result: Fit, rows: pd.DataFrame, columns: dict[str, Any], cluster: str | None
) -> pd.DataFrame:
    result.posterior  # noqa: B018 (it warns of a fit that has only its last sweeps)
    table = pd.DataFrame({"topic": range(result.num_topics)}).merge(rows, how="cross")
    table = table.assign(**{name: values.T.ravel() for name, values in columns.items()})
    return with_names(table if cluster is None else table.assign(cluster=cluster), result, None)
