"""From words to documents: how alike two linked documents can be, given their words' topics."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.analysis.measures.inputs import encoded, language_pair, linked_rows, word_counts
from crosstopic.analysis.measures.word_pairs import word_shares
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents
from crosstopic.inference import Fit
from crosstopic.inference.internal import Floats, SweepEstimate, chunks, sweep_estimate
from crosstopic.models.internal import Indices

_MOST_PAIRS = 10_000_000
_FEW_PAIRS = 16


def document_bounds(
    result: Fit,
    documents: Documents | Corpus | None = None,
    *,
    source: str | None = None,
    target: str | None = None,
    chain: int | None = None,
) -> pd.DataFrame:
    """Bound the similarity of linked documents by that of their words.

    A document's θ̂ is the mean of its tokens' word vectors φ̂.

    Parameters
    ----------
    documents
        Linked documents, by default those of the fit's corpus.

    Returns
    -------
    DataFrame
        A row for each linked pair: ``link``, ``source_id``, ``target_id``; ``inner_product``, which
        is θ̂ · θ̂; ``bound``, the paper's equation 61, which always holds and is ``vacuous`` from 1
        up; and ``theorem_5``, the same with 1 − CVL for φ̂ · φ̂, which is no bound. Pairs with an
        empty document are left out, and counted in ``attrs["notes"]``. More than ten million
        pairs are refused.
    """
    estimate, languages = (
        sweep_estimate(result, chain),
        language_pair(result.corpus, source, target),
    )
    documents = result.corpus if documents is None else encoded(result.corpus, documents, languages)
    rows = linked_rows(documents, languages, "document_bounds", with_blanks=True)
    _check_size(documents, *rows)
    sources, targets = (
        _Side(estimate, documents, own, lang) for own, lang in zip(rows, languages, strict=True)
    )
    linked = sources.listing.merge(targets.listing, on="link", suffixes=("_source", "_target"))
    pairs = linked[(linked["size_source"] > 0) & (linked["size_target"] > 0)]
    if len(pairs) == 0:
        raise CrosstopicError("no two linked documents both have a word that the fit knows")
    figures, sides = np.empty((len(pairs), 3)), pairs[["row_source", "row_target"]].to_numpy()
    for own in pairs.groupby("link", sort=False).indices.values():
        figures[own] = _group_bounds(sources, targets, sides[own])
    table = pairs[["link", "id_source", "id_target"]].reset_index(drop=True)
    table.columns = pd.Index(["link", "source_id", "target_id"])
    table[["inner_product", "bound", "theorem_5"]] = figures
    table["vacuous"] = table["bound"] >= 1
    empty = len(linked) - len(pairs)
    notes = [f"Pairs left out for a document without known words: {empty:,}."] if empty else []
    table.attrs.update(source=languages[0], target=languages[1], notes=notes)
    return table


def pair_bounds(
    source_counts: Floats,
    source_shares: Floats,
    source_means: Floats,
    target_counts: Floats,
    target_shares: Floats,
    target_means: Floats,
) -> tuple[float, float, float]:
    """Return θ̂ · θ̂, equation 61 and Theorem 5, from two documents' (word,) counts, φ̂ and P̄."""
    left, right = source_counts / source_counts.sum(), target_counts / target_counts.sum()
    scale = np.linalg.norm(left) * np.linalg.norm(right) * np.sqrt(source_shares.shape[1])
    agreement = _product_norm(
        np.hstack([source_shares, source_means]), np.hstack([target_means, target_shares]) / 2
    )
    return (
        float((left @ source_shares) @ (right @ target_shares)),
        float(scale * _product_norm(source_shares, target_shares)),
        float(scale * agreement),
    )


def _product_norm(left: Floats, right: Floats) -> float:
    """Return the Frobenius norm of ``left @ right.T``, by whichever way needs less memory."""
    if len(left) * len(right) <= left.shape[1] ** 2:
        return float(np.linalg.norm(left @ right.T))
    return float(np.sqrt(np.vdot(left.T @ left, right.T @ right)))


class _Side:
    """One language's linked documents, with the φ̂ and P̄ of their words."""

    def __init__(
        self, estimate: SweepEstimate, documents: Corpus, rows: Indices, lang: str
    ) -> None:
        words = estimate.words_of(documents.languages.index(lang))
        counts = word_counts(documents, rows, lang)
        trained = np.diff(estimate.word_topic_counts.indptr)[words] > 0
        used = np.flatnonzero(trained & (counts.sum(axis=0) > 0))
        self._counts = counts[:, used]
        self._shares = word_shares(estimate, words[used])
        self._means = estimate.mean_conditionals(words[used])
        self.listing = documents.documents[["link", "id"]].iloc[rows]
        self.listing = self.listing.assign(row=range(len(rows)), size=np.diff(self._counts.indptr))

    def document(self, row: int) -> tuple[Floats, Floats, Floats]:
        entries = slice(*self._counts.indptr[row : row + 2])
        words = self._counts.indices[entries]
        return self._counts.data[entries], self._shares[words], self._means[words]

    def together(self, rows: Indices) -> tuple[Any, Floats, Floats]:
        """Return some documents' sparse (document, word) shares, and those words' φ̂ and P̄."""
        counts = self._counts[rows]
        words = np.unique(counts.indices)
        shares = sparse.diags_array(1 / counts.sum(axis=1)) @ counts[:, words]
        return shares.tocsc(), self._shares[words], self._means[words]


def _check_size(documents: Corpus, sources: Indices, targets: Indices) -> None:
    groups = documents.document_groups
    pairs = np.bincount(groups[targets], minlength=len(groups))[groups[sources]]
    if pairs.sum() > _MOST_PAIRS:
        link = documents.documents["link"].iloc[sources[pairs.argmax()]]
        raise CrosstopicError(
            f"document_bounds has a row for each linked pair, and {pairs.sum():,} are past the "
            f"limit of {_MOST_PAIRS:,}; pass fewer documents, above all of the link {link!r}"
        )


def _group_bounds(sources: _Side, targets: _Side, pairs: Indices) -> Floats:
    """Return the (pair, 3) `pair_bounds` of the (pair, 2) rows of one link.

    A squared norm is a sum over pairs of words, and each of those is weighed once for the link.
    """
    if len(pairs) <= _FEW_PAIRS:
        return np.array([pair_bounds(*sources.document(s), *targets.document(t)) for s, t in pairs])
    (source_rows, s), (target_rows, t) = (np.unique(own, return_inverse=True) for own in pairs.T)
    left, source_shares, source_means = sources.together(source_rows)
    right, target_shares, target_means = targets.together(target_rows)
    lengths = [np.sqrt(side.power(2).sum(axis=1)) for side in (left, right)]
    scale = lengths[0][s] * lengths[1][t] * np.sqrt(source_shares.shape[1])
    figures = [((left @ source_shares) @ (right @ target_shares).T)[s, t]]
    has_source_word, has_target_word = left.sign(), right.sign().tocsr()
    for source_vectors, target_vectors in (
        (source_shares, target_shares),
        (np.hstack([source_shares, source_means]), np.hstack([target_means, target_shares]) / 2),
    ):
        squares = np.zeros((len(source_rows), len(target_rows)))
        for piece in chunks(len(source_vectors), max(right.shape)):
            products = target_vectors @ source_vectors[piece].T
            squares += has_source_word[:, piece] @ (has_target_word @ products**2).T
        figures.append(scale * np.sqrt(squares[s, t]))
    return np.column_stack(figures)
