"""Least squares with variances that allow for clusters, for many outcomes at once."""

import numpy as np
from scipy import linalg, sparse, special

from crosstopic.corpus import CrosstopicError
from crosstopic.inference.internal import Floats
from crosstopic.models.internal import Indices

_LEAST_CORRELATION = 0.05  # since the fit hides much of a large cluster's
_LARGEST_LEVERAGE = 0.99


class LeastSquares:
    """One design, for many (unit, topic) outcomes.

    A contrast's estimate is its row of ``influence`` times the outcomes.
    """

    def __init__(self, design: Floats, contrasts: Floats, clusters: Indices, tail: float) -> None:
        self.basis, triangle = np.linalg.qr(design)
        scales = np.maximum(np.linalg.norm(design, axis=0), 1e-300)
        if len(design) <= design.shape[1] or (np.abs(np.diag(triangle)) < 1e-9 * scales).any():
            raise CrosstopicError(
                f"{len(design):,} documents or link groups have words, and those are too few to "
                f"tell {design.shape[1]} terms or values apart; merge levels, or leave one out"
            )
        self.influence = linalg.solve_triangular(triangle, contrasts.T, "T").T @ self.basis.T
        clusters = np.unique(clusters, return_inverse=True)[1]
        self.members = sparse.csr_array((np.ones(len(design)), (clusters, np.arange(len(design)))))
        if self.members.shape[0] <= design.shape[1]:
            raise CrosstopicError(
                f"{design.shape[1]} terms or values need more clusters than "
                f"{self.members.shape[0]:,}; cluster by a finer column, or leave a term out"
            )
        self.corrections = np.array([self._correction(row) for row in self.influence])
        # Each cluster's part in a variance, if its documents were all alike, and if independent.
        self.weights = (np.abs(self.influence) @ self.members.T) ** 2
        self.independent_weights, self.tail = self.influence**2 @ self.members.T, tail

    def fit(self, outcomes: Floats) -> tuple[Floats, Floats]:
        """Return the (contrast, topic) estimates and their cluster-robust variances."""
        errors = outcomes - self.basis @ (self.basis.T @ outcomes)
        if self.members.shape[0] == len(errors):
            variances = (self.corrections * self.influence**2) @ errors**2
        else:
            sums = ((self.members * row) @ errors for row in self.influence)
            variances = np.array(list(map(np.dot, self.corrections, map(np.square, sums))))
        # A cluster that is fitted exactly has no residual, so it gets that of a typical one.
        means = self.members @ errors / self.members.sum(axis=1)[:, None]
        typical = (means**2).sum(axis=0) / (len(means) - self.basis.shape[1])
        variances += np.outer((self.weights * (self.corrections == 0)).sum(axis=1), typical)
        return self.influence @ outcomes, variances * self._widening(errors)

    def _widening(self, errors: Floats) -> Floats:
        """Return the (contrast, topic) factors for variances that rest on few clusters.

        The degrees of freedom are Satterthwaite's, at the residuals' own correlation within
        clusters (Imbens and Kolesár, 2016).
        """
        sizes = self.members.sum(axis=1)
        shared, sizes = self.members[np.flatnonzero(sizes > 1)], sizes[sizes > 1, None]
        products = ((shared @ errors) ** 2 - shared @ errors**2) / (sizes * (sizes - 1))
        covariance = products.sum(axis=0) / max(len(sizes), 1)
        alike = np.clip(covariance / np.maximum(errors.var(axis=0), 1e-300), _LEAST_CORRELATION, 1)
        mixes = np.array([alike, 1 - alike])
        parts = np.array([self.weights, self.independent_weights])
        total = parts.sum(axis=2).T @ mixes
        squares = np.einsum("ijc,it,jt->ct", np.einsum("icg,jcg->ijc", parts, parts), mixes, mixes)
        freedom = np.maximum(total**2 / np.maximum(squares, 1e-300) - 1, 2)
        return np.asarray((special.stdtrit(freedom, self.tail) / special.ndtri(self.tail)) ** 2)

    def _correction(self, influence: Floats) -> Floats:
        """Return by how much the fit shrinks each cluster's squared residual, or 0 if to nothing.

        For single documents this gives HC2, and for a term that is constant in clusters CR2.
        """
        whole = np.maximum(self.members @ influence**2, 1e-300)
        leverages = (((self.members * influence) @ self.basis) ** 2).sum(axis=1) / whole
        return np.asarray(1 / np.where(leverages > _LARGEST_LEVERAGE, np.inf, 1 - leverages))
