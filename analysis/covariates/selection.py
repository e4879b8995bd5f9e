"""Which documents take part in a comparison, and how its columns divide them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.analysis.covariates.clusters import plain_cluster
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import metadata_of
from crosstopic.inference.internal import Floats
from crosstopic.models.internal import Covariates, Indices, document_lengths, main_languages

Mask: TypeAlias = NDArray[np.bool_]
"""A value for each document of a corpus."""

_BINS = 10
_ASSOCIATED = 0.05  # of the variation in language that a column explains
_LEANING, _CHANCE = 0.25, 3.0  # a level's excess in a language: as a share, and in deviations


def checked_mask(corpus: Corpus, where: Any) -> Mask:
    """Return ``where`` as an array. None chooses all documents, and a blank chooses none."""
    if where is None:
        return np.ones(len(corpus), bool)
    mask = pd.Series(where if isinstance(where, pd.Series) else np.ravel(where))
    if pd.api.types.infer_dtype(mask) != "boolean" or len(mask) != len(corpus):
        raise CrosstopicError(
            f"where needs True or False for each of the {len(corpus):,} documents, such as "
            f'result.corpus.documents["party"] != "chair"; it has {len(mask):,} values of type '
            f"{mask.dtype}"
        )
    if mask.index.sort_values().equals(pd.RangeIndex(len(corpus))):  # of sorted documents, perhaps
        mask = mask.sort_index()
    if not mask.any():
        raise CrosstopicError("where chooses no document")
    return np.array(mask.astype("boolean").fillna(False), bool)


def taking_part(corpus: Corpus, columns: Sequence[str], where: Any) -> Mask:
    """Choose the documents of ``where`` that have words, and a value in all of some columns."""
    chosen = checked_mask(corpus, where)
    chosen[chosen] = Covariates(corpus.documents[chosen]).complete(columns, "are left out")
    # A level whose documents have no words, as stray rows after min_df, must get no term.
    chosen &= document_lengths(corpus) > 0
    if not chosen.any():
        names = " and ".join(map(repr, columns))
        raise CrosstopicError(f"no document has a value in {names}, and words too")
    return chosen


def main_levels_first(corpus: Corpus, chosen: Mask, columns: Sequence[str]) -> pd.DataFrame:
    """Return the chosen documents, in which no level of stray rows alone is the reference."""
    documents, reordered = corpus.documents[chosen], {}
    is_main = documents["lang"].isin(main_languages(corpus)).to_numpy(bool)
    for name in () if is_main.all() else columns:
        if (column := Covariates(documents).column(name)).kind == "category":
            levels = column.levels()
            order = sorted(levels.categories, key=set(levels[is_main]).__contains__, reverse=True)
            reordered[name] = levels.reorder_categories(order)
    return documents.assign(**reordered)


def value_ranks(covariates: Covariates, name: str, units: Indices) -> tuple[Indices, Floats | None]:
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


def cluster_column(
    corpus: Corpus,
    given: str | None,
    chosen: Mask,
    units: Indices,
    design: Any,
    used: Sequence[str],
) -> str | None:
    """Return the column that was given, or else any that plainly groups the chosen documents."""
    firsts = np.flatnonzero(chosen)[np.unique(units, return_index=True)[1]]
    return plain_cluster(corpus, firsts, design, used) if given is None else given


def tells_language(corpus: Corpus, chosen: Mask, name: str) -> bool:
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
