"""`effects` and `prevalence`: from a formula or some columns to a table of estimates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from crosstopic.analysis.covariates.clusters import link_units
from crosstopic.analysis.covariates.codes import Coded, with_codes
from crosstopic.analysis.covariates.regression import Regression
from crosstopic.analysis.covariates.ruler import Ruler, common_ruler
from crosstopic.analysis.covariates.selection import (
    checked_mask,
    cluster_column,
    main_levels_first,
    taking_part,
    tells_language,
    value_ranks,
)
from crosstopic.analysis.measures.inputs import with_names
from crosstopic.corpus import CrosstopicError, CrosstopicWarning
from crosstopic.corpus.internal import warn
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    Floats,
    fit_state,
    pooled_estimate,
    tail_of,
)
from crosstopic.models.internal import Covariates, Design, Indices, document_lengths, parse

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
    "coded",
    "agreement",
)
SPLINE_UNIT = "per unit of one part of a curve"
_MOST_VALUES, _MOST_CELLS, _MOST_POINTS = 30, 500, 100
_TREND = "bs(x, df=5)"


class AlignmentWarning(CrosstopicWarning):
    """A comparison between languages cannot be supported, and has no estimate."""


def effects(
    result: Fit,
    formula: str | None = None,
    *,
    where: ArrayLike | None = None,
    cluster: str | None = None,
    coded: Coded | None = None,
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
    where
        True for each of the corpus's documents that is to take part. By default all do.
    cluster
        A column, such as the speaker, within which documents are not independent. By default it is
        any column that plainly groups the documents, and within which a term is constant.
        ``"id"`` takes all documents as independent.
    coded
        ``{topic: column}``, where the column holds 0, 1 or a share for a `coding_sample`, and is
        blank elsewhere. That topic's rows then estimate the codes, whatever the model got wrong.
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
    names the one that measured a row, and ``note`` says why a row has no estimate. In the rows
    of a coded topic, ``agreement`` gives the correlation of its share with the codes in each
    language, and so does ``attrs["agreement"][topic][lang]``. ``attrs["terms"]`` spells each term
    out, and ``attrs["units"]`` names the unit of a hundred times its estimate.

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
    chosen = taking_part(result.corpus, sources, where)
    across = [name for name in sources if tells_language(result.corpus, chosen, name)]
    units = link_units(result.corpus, chosen, by_language=bool(across))
    documents = main_levels_first(result.corpus, chosen, sources)
    design = Design.of(formula, documents, units, centred=True)
    standard = design.standard(design.matrix(documents, units))
    cluster = cluster_column(result.corpus, cluster, chosen, units, standard, sources)
    regression = Regression(result, chosen, units, standard, design.basis, tail, cluster)
    ruler = common_ruler(result, source, verdicts) if across else None
    # Slopes that differ by language are compared too, though no level is.
    compares_slopes = any(parse(formula).interacts(name) for name in across)
    columns = _columns(result, regression, ruler, compares_slopes)
    table = _table(result, pd.DataFrame({"term": design.names}), columns, cluster)
    table = with_codes(table, result, regression, coded)
    table.attrs |= {"terms": terms_in_words(design), "units": _units(design)}
    return table


def prevalence(
    result: Fit,
    by: str | Sequence[str],
    *,
    where: ArrayLike | None = None,
    cluster: str | None = None,
    coded: Coded | None = None,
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
    fit_state(result)  # it refuses what is no fit
    if not isinstance(names, Sequence) or not names or len(set(names)) < len(names):
        raise CrosstopicError(f"by must name one or more different columns, not {by!r:.60}")
    chosen = taking_part(result.corpus, names, where)
    across = any(tells_language(result.corpus, chosen, name) for name in names)
    units = link_units(result.corpus, chosen, by_language=across)
    covariates = Covariates(result.corpus.documents[chosen])
    firsts = np.unique(units, return_index=True)[1]
    codes, trends = {}, {}
    for name in names:
        codes[name], numbers = value_ranks(covariates, name, units)
        if numbers is not None and codes[name].max() >= _MOST_VALUES:
            trends[name] = numbers[firsts]
    if len(trends) > 1:
        raise CrosstopicError(
            f"only one of {' and '.join(trends)} can be smoothed; round the others"
        )
    ranks = pd.DataFrame({name: codes[name][firsts] for name in names})
    design, shown = _cell_design(ranks, trends)
    cluster = cluster_column(result.corpus, cluster, chosen, units, design, names)
    regression = Regression(result, chosen, units, design, design[shown], tail, cluster)
    ruler = common_ruler(result, source, verdicts) if across else None
    columns = _columns(result, regression, ruler, everywhere=True)
    values = pd.DataFrame({name: covariates.column(name).values() for name in names})
    values = values.iloc[firsts[shown]].reset_index(drop=True)
    values.columns = [f"{name}_own" if name in PREVALENCE_COLUMNS else name for name in names]
    table = _table(result, values, columns, cluster)
    has_topic = pooled_estimate(result).weights > 0
    agreeing = has_topic.mean(axis=0)[table["topic"]]
    table["chains_agreeing"] = np.where(table["estimate"].isna(), np.nan, agreeing)
    table = with_codes(table, result, regression, coded).rename(columns={"estimate": "share"})
    table[["share", "lower", "upper"]] = table[["share", "lower", "upper"]].clip(0, 1)
    return table


def model_formula(result: Fit) -> str | None:
    """Return the formula of a fit's ``prevalence``, if it has one."""
    design = fit_state(result).design
    return None if design is None else str(design.formula)


def formula_design(result: Fit, formula: str, where: ArrayLike | None = None) -> Design:
    """Return what a formula makes of the documents' columns, or refuse it."""
    sources = parse(formula).columns
    chosen = Covariates(result.corpus.documents).complete(sources)
    chosen &= checked_mask(result.corpus, where) & (document_lengths(result.corpus) > 0)
    units = link_units(result.corpus, chosen, by_language=True)
    return Design.of(formula, main_levels_first(result.corpus, chosen, sources), units)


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


def _units(design: Design) -> dict[str, str]:
    """Name the unit of each term's effect, in percentage points."""
    codes = [f"{factor}[T.{level}]" for factor, own in design.levels.items() for level in own]

    def per(factor: str) -> str:
        if factor.endswith("]"):
            return SPLINE_UNIT
        is_time = design.kinds.get(factor) in ("date", "period") or factor.lower() == "year"
        return "per year" if is_time else f"per unit of {factor}"

    units = {}
    for name in design.names[1:]:
        numbers = name
        for code in codes:
            numbers = numbers.replace(code, "")
        units[name] = " ".join(["points", *map(per, filter(None, numbers.split(":")))])
    return {design.names[0]: "points"} | units


def _cell_design(ranks: pd.DataFrame, trends: dict[str, Floats]) -> tuple[Any, Indices]:
    """Return a sparse design with a mean or a spline for each cell, and the units to show."""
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
        blocks.append(columns)
        shown.append(members[points])
    order = ranks.iloc[np.concatenate(shown)].sort_values(list(ranks.columns))
    design = sparse.csr_array(sparse.block_diag(blocks, "csr"))
    return design[np.argsort(np.argsort(cells, kind="stable"))], order.index.to_numpy()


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
