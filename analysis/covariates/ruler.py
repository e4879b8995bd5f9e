"""Measure the documents of every language by the topics of one, the *source*.

Each language has its own words for a topic. One that has more of a subject spreads it over more
topics, and one that has less fills the topic with something else, so their own shares cannot be
compared. Here a document gets the shares of the source documents that are nearest to it in a space
that both languages share, corrected for how far neighbours blur the shares within the source.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.analysis.covariates.document_vectors import document_vectors
from crosstopic.analysis.measures.similarity import FEWEST, are_plausible
from crosstopic.analysis.measures.ties import Ties, Vectors, at_most, once_per_fit, row_shares
from crosstopic.analysis.verdicts.topics import alignment, mean_similarity
from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import language_name, originals
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    Floats,
    TopicEstimate,
    language_position,
    pooled_estimate,
    require_memory,
)
from crosstopic.models.internal import (
    Indices,
    document_lengths,
    main_languages,
    unit_rows,
)

_MOST_REFERENCES = 4_000  # documents of a language, so that the cost grows linearly
_NEIGHBOURS = 5
_ROUNDS = 5
_SHRINKAGE = 0.1  # of the correction, which would magnify the noise between like topics
_MOSTLY_LINKED = 0.75  # of a language's tokens; then its own topics are held to the source's
_ALL_BUT_EQUAL = (0.9, 1.0)  # similarities, over which own shares come to replace the neighbours'
# Neighbours across languages blur more than those within one, the more so the weaker the tie.
_SIMILARITIES, _GAINS = (0.3, 0.9), (1.3, 1.0)
_LEAST_SIMILARITY = 0.35
_FOREIGN = 6  # times the source's share
_VERDICT_COLUMNS = ("topic", "target", "share_source", "share_target", "similarity", "verdict")

# Deviations of the errors that are left, on real text whose truth was hidden (docs/figures.md).
_SCALE_ERROR = 0.2  # as a share of a gap
_LEVEL_ERRORS = (0.13, 0.01)  # times the root of a topic's share, at a similarity of 0 and of 1


@dataclass(frozen=True, eq=False)
class Neighbours:
    """A target language's documents, and their nearest among some reference source documents."""

    rows: Indices
    references: Indices
    of_target: Any  # sparse (row, reference) weights
    of_source: Any  # the same for the references, each without itself
    similarity: float  # the topics' mean, as in `alignment`

    @property
    def gain(self) -> float:
        """The factor that undoes the further blur of crossing languages."""
        return float(np.interp(self.similarity, _SIMILARITIES, _GAINS))

    def deviations(self, estimate: TopicEstimate, shares: Floats) -> Floats:
        """Return by how much the (row, topic) shares exceed the source's mean.

        ``shares`` are the unbiased (document, topic) ones, by each language's own words.
        """
        unbiased, own = shares[self.references], shares[self.rows]
        posterior = row_shares(estimate.document_counts[self.references]).toarray()
        size = 2 * len(self.references) + estimate.num_topics
        what = f"comparing languages in {estimate.num_topics:,} topics"
        require_memory(32 * size * min(size - estimate.num_topics, estimate.num_topics), what)
        # The references span no more directions than they are many, however many topics there are.
        axes = np.linalg.qr(np.vstack([unbiased, posterior]).T)[0]
        truth, seen = unbiased @ axes, posterior @ axes
        blurred = self.of_source @ seen
        # The neighbours' shares have the expectation truth @ mixing, which is then undone.
        ridge = np.eye(axes.shape[1])
        mixing = np.linalg.solve(truth.T @ truth + 1e-3 * ridge, truth.T @ blurred + 1e-3 * ridge)
        ridge *= _SHRINKAGE
        unmixing = np.linalg.solve(mixing @ mixing.T + ridge, mixing + ridge).T
        sharpened = (seen - blurred.mean(axis=0)) @ unmixing @ axes.T
        by_neighbours = self.of_target @ sharpened * self.gain
        # Topics that are the same in both languages are one ruler already. It also shows a shift
        # in every document, part of which the neighbours take for the language's offset.
        trust = np.interp(self.similarity, _ALL_BUT_EQUAL, (0, 1))
        return np.asarray((1 - trust) * by_neighbours + trust * (own - unbiased.mean(axis=0)))

    def error_variance(self, weight: Floats, gap: Floats, shares: Floats) -> Floats:
        """Return the (contrast, topic) variance that measuring across languages adds.

        ``weight`` is each contrast's total on this language, ``gap`` what the language's
        `deviations` add to it, and ``shares`` are the topics' means in the source.
        """
        level_error = self.gain * np.interp(self.similarity, (0, 1), _LEVEL_ERRORS)
        return np.asarray((_SCALE_ERROR * gap) ** 2 + np.outer(weight**2, level_error**2 * shares))


@dataclass(frozen=True, eq=False)
class Ruler:
    """How each language is measured. One that is in neither mapping is measured by its own words.

    Attributes
    ----------
    neighbours
        By the language's position.
    obstacles
        By the language's position, why each topic cannot be measured in it, or "" if it can.
    """

    source: str
    neighbours: dict[int, Neighbours]
    obstacles: dict[int, list[str]]


def common_ruler(result: Fit, source: str | None, verdicts: pd.DataFrame | None) -> Ruler:
    """Prepare to measure all of a fit's languages by the source, by default the first large one."""
    corpus, main = result.corpus, main_languages(result.corpus)
    source = corpus.languages[language_position(result, source or main[0])]
    verdicts = None if verdicts is None else _checked(verdicts, source)
    ruler = Ruler(source, {}, {})
    for position, lang in enumerate(corpus.languages):
        if lang == source or _is_mostly_linked(ties := Ties(result, (source, lang))):
            continue
        if obstacle := _obstacle(ties):
            ruler.obstacles[position] = [obstacle] * result.num_topics
            continue
        own = None if verdicts is None else verdicts[verdicts["target"] == lang]
        if own is None or len(own) != result.num_topics:
            own = alignment(result, source=source, target=lang)
        similarity = float(np.nan_to_num(mean_similarity(own).iloc[0]))
        # On few documents the topics may hardly line up, while the tie still finds like documents.
        if similarity < _LEAST_SIMILARITY and not are_plausible(ties):
            obstacle = f"the topics of {_both(ties)} do not line up"
            ruler.obstacles[position] = [obstacle] * result.num_topics
            continue
        is_foreign = (own["verdict"] != "shared") & (
            own["share_target"] > _FOREIGN * own["share_source"]
        )
        lacking = f"the topic has too little {language_name(source)} text to measure by"
        ruler.obstacles[position] = np.where(is_foreign, lacking, "").tolist()
        ruler.neighbours[position] = _neighbours(ties, similarity)
    return ruler


def _checked(verdicts: Any, source: str) -> pd.DataFrame:
    """Return a table from `alignment` in the order of its topics."""
    if not isinstance(verdicts, pd.DataFrame) or not set(_VERDICT_COLUMNS) <= set(verdicts):
        raise CrosstopicError(
            f"verdicts must be a table from alignment, with {', '.join(_VERDICT_COLUMNS)}"
        )
    if (other := verdicts.attrs.get("source", source)) != source:
        raise CrosstopicError(
            f"the verdicts have the source {other}, not {source}; give both the same source="
        )
    return verdicts.sort_values("topic")


def _both(ties: Ties) -> str:
    return " and ".join(map(language_name, ties.languages))


def _is_mostly_linked(ties: Ties) -> bool:
    corpus, lengths = ties.result.corpus, document_lengths(ties.result.corpus)
    return all(
        lengths[rows] @ np.isin(corpus.document_groups[rows], ties.used_links)
        > _MOSTLY_LINKED * lengths[rows].sum()
        for rows in ties.documents
    )


def _obstacle(ties: Ties) -> str:
    for lang, rows in zip(ties.languages, ties.documents, strict=True):
        if len(np.unique(originals(ties.result.corpus)[rows])) < FEWEST:
            return f"{language_name(lang)} has fewer than {FEWEST} documents"
    if ties.vectors is None and max(len(ties.used_pairs), len(ties.links)) < FEWEST:
        return f"no dictionary, encoder or set of links ties {_both(ties)} together"
    return ""


@once_per_fit
def _neighbours(ties: Ties, similarity: float) -> Neighbours:
    texts, estimate = originals(ties.result.corpus), pooled_estimate(ties.result)
    spaces, chosen = [], []
    for rows, vectors in zip(ties.documents, document_vectors(ties), strict=True):
        chosen.append(at_most(_MOST_REFERENCES, np.unique(texts[rows], return_index=True)[1]))
        spaces.append(_smoothed(vectors, estimate.document_counts[rows], chosen[-1]))
    source = spaces[0][chosen[0]]
    origins = _common_origins(source, spaces[1][chosen[1]])
    source, target = unit_rows(source - origins[0]), unit_rows(spaces[1] - origins[1])
    return Neighbours(
        ties.documents[1],
        ties.documents[0][chosen[0]],
        _nearest(source, target, _NEIGHBOURS),
        _nearest(source, None, _NEIGHBOURS),
        similarity,
    )


def _smoothed(vectors: Vectors, counts: Any, chosen: Indices) -> Vectors:
    """Average each vector with that of its topics, which spares it chance wording."""
    from sklearn.linear_model import Ridge

    vectors, roots = vectors - vectors[chosen].mean(axis=0), row_shares(counts).sqrt()
    ridge = Ridge(1e-3, fit_intercept=False, solver="cholesky").fit(roots[chosen], vectors[chosen])
    of_topics = ridge.predict(roots).reshape(vectors.shape)
    return np.asarray(vectors + of_topics, np.float32)


def _common_origins(source: Vectors, target: Vectors) -> tuple[Vectors, Vectors]:
    """Return a point in each language that means the same: the mean of mutual neighbours.

    The languages' own means would not do, since they differ by the very gap that is sought.
    Haghverdi et al. (2018) align batches of cells in this way.
    """
    origins = source.mean(axis=0), target.mean(axis=0)
    for _ in range(_ROUNDS):
        left, right = unit_rows(source - origins[0]), unit_rows(target - origins[1])
        mutual = _nearest(right, left, _NEIGHBOURS) * _nearest(left, right, _NEIGHBOURS).T
        rows, columns = mutual.nonzero()
        origins = source[rows].mean(axis=0), target[columns].mean(axis=0)
    return origins


def _nearest(references: Vectors, queries: Vectors | None, size: int) -> Any:
    """Return sparse (query, reference) weights. Without queries, those of the other references."""
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=size, algorithm="brute").fit(references)
    return sparse.csr_array(search.kneighbors_graph(queries)) / size
