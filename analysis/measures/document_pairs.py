"""From words to documents: how alike two linked documents can be, given their words' topics."""

import numpy as np
import pandas as pd

from crosstopic.analysis.measures.inputs import encoded, language_pair, linked_rows, word_counts
from crosstopic.analysis.measures.word_pairs import word_shares
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents
from crosstopic.inference import Fit
from crosstopic.inference.internal import ChainView, Floats, chain_view
from crosstopic.models.internal import Indices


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
        empty document are left out, and counted in ``attrs["notes"]``.
    """
    view, languages = chain_view(result, chain), language_pair(result.corpus, source, target)
    documents = result.corpus if documents is None else encoded(result.corpus, documents, languages)
    rows = linked_rows(documents, languages, "document_bounds", with_blanks=True)
    sources, targets = (
        _Side(view, documents, own, lang) for own, lang in zip(rows, languages, strict=True)
    )
    linked = sources.listing.merge(targets.listing, on="link", suffixes=("_source", "_target"))
    pairs = linked[(linked["size_source"] > 0) & (linked["size_target"] > 0)]
    if len(pairs) == 0:
        raise CrosstopicError("no two linked documents both have a word that the fit knows")
    figures = [
        pair_bounds(*sources.document(left), *targets.document(right))
        for left, right in zip(pairs["row_source"], pairs["row_target"], strict=True)
    ]
    table = pairs[["link", "id_source", "id_target"]].reset_index(drop=True)
    table.columns = pd.Index(["link", "source_id", "target_id"])
    table[["inner_product", "bound", "theorem_5"]] = np.array(figures)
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

    def __init__(self, view: ChainView, documents: Corpus, rows: Indices, lang: str) -> None:
        words = view.words_of(documents.languages.index(lang))
        counts = word_counts(documents, rows, lang)
        trained = np.diff(view.word_topic_counts.indptr)[words] > 0
        used = np.flatnonzero(trained & (counts.sum(axis=0) > 0))
        self._counts = counts[:, used]
        self._shares = word_shares(view, words[used])
        self._means = view.mean_conditionals(words[used])
        self.listing = documents.documents[["link", "id"]].iloc[rows]
        self.listing = self.listing.assign(row=range(len(rows)), size=np.diff(self._counts.indptr))

    def document(self, row: int) -> tuple[Floats, Floats, Floats]:
        entries = slice(*self._counts.indptr[row : row + 2])
        words = self._counts.indices[entries]
        return self._counts.data[entries], self._shares[words], self._means[words]
