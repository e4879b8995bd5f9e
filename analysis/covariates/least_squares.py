"""Least squares with variances that allow for clusters, for many outcomes at once."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse, special

from crosstopic.analysis.covariates.clusters import group_sums
from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import first_connected
from crosstopic.inference.internal import Floats, chunks
from crosstopic.models.internal import Indices

_LEAST_CORRELATION = 0.05  # since the fit hides much of a large cluster's
_LARGEST_LEVERAGE = 0.99


class LeastSquares:
    """One dense or sparse design, for many (unit, topic) outcomes.

    A contrast's estimate is its row of ``influence`` times the outcomes, and that is
    ``loadings @ basis.T``. All three are sparse, since the design falls into *blocks* that share no
    unit and no contrast, such as a trend for each party.
    """

    def __init__(self, design: Any, contrasts: Any, clusters: Indices, tail: float) -> None:
        design, contrasts = sparse.csr_array(design), sparse.csr_array(contrasts)
        (size, width), self.tail = design.shape, tail
        self.members = _members(clusters)
        self.blocks, parts = [], []
        for units, rows, columns in _blocks(design, contrasts):
            own = design[units][:, columns].toarray()
            basis, triangle = np.linalg.qr(own)
            scales = np.maximum(np.linalg.norm(own, axis=0), 1e-300)
            is_short = size <= width or len(units) < len(columns)
            if is_short or (np.abs(np.diag(triangle)) < 1e-9 * scales).any():
                raise CrosstopicError(
                    f"{size:,} documents or link groups have words, and those are too few to "
                    f"tell {width} terms or values apart; merge levels, or leave one out"
                )
            wanted = contrasts[rows][:, columns].toarray()
            loadings = linalg.solve_triangular(triangle, wanted.T, "T").T
            self.blocks.append(_Block(units, rows, basis, loadings @ basis.T, clusters[units]))
            parts.append((basis, loadings))
        if self.members.shape[0] <= width:
            raise CrosstopicError(
                f"{width} terms or values need more clusters than "
                f"{self.members.shape[0]:,}; cluster by a finer column, or leave a term out"
            )
        bases, all_loadings = zip(*parts, strict=True)
        self.basis = _joined(bases, [block.units for block in self.blocks])
        self.loadings = _joined(all_loadings, [block.contrasts for block in self.blocks])
        self.influence = self.loadings @ self.basis.T

    def fit(self, outcomes: Floats) -> tuple[Floats, Floats]:
        """Return the (contrast, topic) estimates and their cluster-robust variances."""
        coefficients = self.basis.T @ outcomes
        errors = outcomes - self.basis @ coefficients
        # A cluster that is fitted exactly has no residual, so it gets that of a typical one.
        means = self.members @ errors / self.members.sum(axis=1)[:, None]
        typical = (means**2).sum(axis=0) / (len(means) - self.basis.shape[1])
        variances = np.empty((self.loadings.shape[0], outcomes.shape[1]))
        alike = self._correlations(errors)
        for block in self.blocks:
            own = block.variances(errors[block.units]) + np.outer(block.exact_weights, typical)
            widening = special.stdtrit(block.freedom(alike), self.tail) / special.ndtri(self.tail)
            variances[block.contrasts] = own * widening**2
        return self.loadings @ coefficients, variances

    def _correlations(self, errors: Floats) -> Floats:
        """Return the (topic,) correlation of the residuals within clusters."""
        sizes = self.members.sum(axis=1)
        shared, sizes = self.members[np.flatnonzero(sizes > 1)], sizes[sizes > 1, None]
        products = ((shared @ errors) ** 2 - shared @ errors**2) / (sizes * (sizes - 1))
        covariance = products.sum(axis=0) / max(len(sizes), 1)
        alike = covariance / np.maximum(errors.var(axis=0), 1e-300)
        return np.asarray(alike.clip(_LEAST_CORRELATION, 1))


class _Block:
    """Some units, and the contrasts that rest on them alone, with their dense ``influence``."""

    def __init__(
        self,
        units: Indices,
        contrasts: Indices,
        basis: Floats,
        influence: Floats,
        clusters: Indices,
    ) -> None:
        self.units, self.contrasts, self.influence = units, contrasts, influence
        self.members = _members(clusters)
        # Each cluster's part in a variance, if its documents were all alike, and if independent.
        parts = np.array([(np.abs(influence) @ self.members.T) ** 2, influence**2 @ self.members.T])
        self._totals, self._products = parts.sum(axis=2), np.einsum("icg,jcg->ijc", parts, parts)
        # The fit shrinks each cluster's squared residual, perhaps to nothing. Undoing that gives
        # HC2 for single documents, and CR2 for a term that is constant in clusters.
        leverages = np.zeros(parts[1].shape)
        for piece, sums in self._by_cluster(basis):
            leverages[piece] = (sums**2).sum(axis=2) / np.maximum(parts[1, piece], 1e-300)
        self.corrections = 1 / np.where(leverages > _LARGEST_LEVERAGE, np.inf, 1 - leverages)
        self.exact_weights = (parts[0] * (self.corrections == 0)).sum(axis=1)

    def variances(self, errors: Floats) -> Floats:
        """Return the (contrast, topic) variances that the units' residuals show."""
        if self.members.shape[0] == len(errors):
            return np.asarray((self.corrections @ self.members * self.influence**2) @ errors**2)
        variances = np.empty((len(self.influence), errors.shape[1]))
        for piece, sums in self._by_cluster(errors):
            variances[piece] = np.einsum("cg,cgt->ct", self.corrections[piece], sums**2)
        return variances

    def freedom(self, alike: Floats) -> Floats:
        """Return the (contrast, topic) degrees of freedom, which are few with few clusters.

        They are Satterthwaite's, at the residuals' own correlation within clusters (Imbens and
        Kolesár, 2016).
        """
        mixes = np.array([alike, 1 - alike])
        squares = np.einsum("ijc,it,jt->ct", self._products, mixes, mixes)
        freedom = (self._totals.T @ mixes) ** 2 / np.maximum(squares, 1e-300) - 1
        return np.asarray(freedom.clip(2))

    def _by_cluster(self, values: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield some contrasts, with the (contrast, cluster, column) sums of influence × values."""
        order, bounds = self.members.indices, self.members.indptr
        for piece in chunks(len(self.influence), values.size):
            weights = self.influence[piece][:, order]
            starts = np.add.outer(np.arange(len(weights)) * len(order), bounds[:-1])
            entries = weights.ravel(), np.tile(order, len(weights)), np.append(starts, weights.size)
            sums = sparse.csr_array(entries, (starts.size, len(order))) @ values
            yield piece, sums.reshape(*starts.shape, -1)


def _members(clusters: Indices) -> Any:
    """Return the sparse (cluster, unit) table of ones."""
    return group_sums(np.unique(clusters, return_inverse=True)[1])


def _blocks(design: Any, contrasts: Any) -> Iterator[tuple[Indices, Indices, Indices]]:
    """Yield the units, contrasts and columns that are connected by entries other than zero."""
    (size, width), both = design.shape, sparse.vstack([design, contrasts], "coo")
    labels = first_connected(width + both.shape[0], both.col, width + both.row)
    labels[labels >= width] = 0  # a row of zeros may go with any block
    for own in pd.Series(labels).groupby(labels).indices.values():
        columns, units, rows = np.split(own, np.searchsorted(own, [width, width + size]))
        yield units - width, rows - width - size, columns


def _joined(blocks: tuple[Floats, ...], rows: list[Indices]) -> Any:
    """Return dense blocks as one sparse table, with the given rows and columns of their own."""
    return sparse.csr_array(sparse.block_diag(blocks, "csr"))[np.argsort(np.concatenate(rows))]
