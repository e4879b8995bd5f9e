"""Topics side by side, as a DataFrame or as a table to paste into LaTeX or Markdown."""

import re
from collections.abc import Iterable
from typing import Literal, overload

import pandas as pd

from crosstopic.analysis.covariates.estimates import PREVALENCE_COLUMNS
from crosstopic.analysis.measures.inputs import with_names
from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import as_text
from crosstopic.inference import Fit
from crosstopic.inference.internal import in_a_line, language_position, sweep_estimate, topic_number

LATEX_ESCAPES = str.maketrans(
    {sign: rf"\{sign}" for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {'"': r"\texttt{\char34}"}
)
# Entities, where a backslash is not understood by every flavour of Markdown.
_MARKDOWN = str.maketrans(
    {sign: rf"\{sign}" for sign in "\\`*_[]"}
    | {sign: f"&#{ord(sign)};" for sign in "|$~^"}
    | {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
)


@overload
def topic_table(
    result: Fit,
    n: int = ...,
    *,
    format: None = ...,
    topics: Iterable[int] | None = ...,
    languages: Iterable[str] | None = ...,
    shares: pd.DataFrame | None = ...,
    by: str = ...,
    chain: int | None = ...,
) -> pd.DataFrame: ...
@overload
def topic_table(
    result: Fit,
    n: int = ...,
    *,
    format: Literal["latex", "markdown"],
    topics: Iterable[int] | None = ...,
    languages: Iterable[str] | None = ...,
    shares: pd.DataFrame | None = ...,
    by: str = ...,
    chain: int | None = ...,
) -> str: ...
def topic_table(
    result: Fit,
    n: int = 10,
    *,
    format: str | None = None,
    topics: Iterable[int] | None = None,
    languages: Iterable[str] | None = None,
    shares: pd.DataFrame | None = None,
    by: str = "probability",
    chain: int | None = None,
) -> pd.DataFrame | str:
    """Return each topic's ``n`` best words: a column per language, after one of any names.

    Parameters
    ----------
    format
        None for a DataFrame, or ``"latex"`` or ``"markdown"`` for a table's source, in which every
        word is escaped. The LaTeX table fills the line, wraps its cells, and needs no package.
    topics, languages
        The rows and columns to show, in order. By default all.
    shares
        A table from `prevalence`. Each of its groups gets a column of percentages with intervals.
    by
        The ranking, as in `Fit.top_words`.
    chain
        One chain's last sweep, in place of the posterior.
    """
    sweep_estimate(result, chain)
    if format not in (None, "latex", "markdown"):
        raise CrosstopicError(f"format must be 'latex', 'markdown' or None, not {format!r}")
    table = result.top_words(n, chain, by=by)[list(result.corpus.languages)]
    table = table.map(in_a_line, separator=", ")
    if topics is not None:
        numbers = topics if isinstance(topics, Iterable) else [topics]
        table = table.iloc[[topic_number(topic, result.topic_names) for topic in numbers]]
    if languages is not None:
        codes = [languages] if isinstance(languages, str) else languages
        table = table.iloc[:, [language_position(result, lang) for lang in codes]]
    if len(table.columns) == 0:
        raise CrosstopicError("languages is empty, so the table would have no words")
    if shares is not None:
        if chain is not None:
            raise CrosstopicError("shares number the topics as the posterior does; leave chain out")
        table = table.join(_share_columns(shares))
    table = with_names(table.copy(), result, chain)
    if format is None:
        return table
    rows = [["Topic", *table.rename(columns={"name": "Name"})], *table.itertuples()]
    cells = [[" ".join(str(cell).split()) for cell in row] for row in rows]
    return _latex(cells) if format == "latex" else _markdown(cells)


def _share_columns(shares: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(shares, pd.DataFrame) or not {"topic", "share", "lower"} <= set(shares):
        raise CrosstopicError(f"shares must be a table from prevalence, not {shares!r:.40}")
    groups = shares.drop(columns=list(PREVALENCE_COLUMNS), errors="ignore").map(as_text)
    for name in (name for name in groups if shares[name].isin([True, False]).all()):
        groups[name] = f"{name} " + groups[name]  # True or 1 alone would say nothing
    percents = 100 * shares[["share", "lower", "upper"]]
    cells = percents.apply(lambda row: "{:.1f} ({:.1f} to {:.1f})".format(*row), axis=1)
    if "chains_agreeing" in shares:
        cells = cells.mask(shares["chains_agreeing"] < 1, cells + ", chains disagree")
    cells = cells.where(shares["share"].notna(), "no estimate")
    cells.index = pd.MultiIndex.from_arrays(
        [shares["topic"], "% in " + groups.agg(", ".join, axis=1)]
    )
    return cells.unstack(sort=False)


def _latex(rows: list[list[str]]) -> str:
    head, *body = (" & ".join(map(_latex_text, row)) + r" \\" for row in rows)
    languages = len(rows[0]) - 1
    column = rf"p{{\dimexpr(\linewidth-4em)/{languages}-2\tabcolsep\relax}}"
    opening = rf"\begin{{tabular}}{{r*{{{languages}}}{{{column}}}}}"
    return "\n".join([opening, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", ""])


def _latex_text(text: str) -> str:
    # TeX would join -- and '' into a dash and a quotation mark.
    return re.sub(r"([-',])(?=\1)", r"\1{}", text.translate(LATEX_ESCAPES))


def _markdown(rows: list[list[str]]) -> str:
    head, *body = ([cell.translate(_MARKDOWN) for cell in row] for row in rows)
    rule = ["---:"] + ["---"] * (len(head) - 1)
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, rule, *body])
