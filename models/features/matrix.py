"""The features of a corpus's groups, and how other documents get theirs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import as_pandas, is_held_out, warn
from crosstopic.models.features.covariates import Covariates, Floats
from crosstopic.models.features.design import INTERCEPT, Design
from crosstopic.models.features.encoder import EncoderFeatures
from crosstopic.models.features.formulas import parse
from crosstopic.models.features.space import unit_rows
from crosstopic.models.responses import held_out_targets
from crosstopic.models.tokens import Indices

MAX_FEATURES = 1024
_TARGETS = ("label", "response")
_LARGEST = 1e6
_AVERAGE = "have the prior of their translation, or else of an average document"


@dataclass(frozen=True, eq=False)
class Features:
    """Each document's features: a design's or a given matrix's, and then an encoder's.

    Attributes
    ----------
    names : tuple of str
    linked : bool
        Whether a link group has one row.
    matrix : (row, feature) array
        Groups with equal features share a row.
    rows : (document,) array
    design, encoder
        What made the first columns, in standard units, and the last ones; or None.
    given : (group, feature) array or None
        The first columns, if they came as a matrix.
    encoder_name, encoder_revision : str
    hides_held_out : bool
        Whether documents that are not for training count as average ones, because the formula
        reads their label or response.
    """

    names: tuple[str, ...]
    linked: bool
    matrix: Floats
    rows: Indices
    design: Design | None = None
    encoder: EncoderFeatures | None = None
    given: Floats | None = None
    encoder_name: str = ""
    encoder_revision: str = field(default="", compare=False)  # the vectors tell if it changed
    hides_held_out: bool = False

    @classmethod
    def of(
        cls, corpus: Corpus, features: Any, encoder: EncoderFeatures | None, *, linked: bool
    ) -> Self:
        """Take a formula, a matrix, or None for a constant."""
        groups, design, given = _groups(corpus, linked), None, None
        names: tuple[str, ...] = (INTERCEPT,)
        hides = False
        if isinstance(features, str):
            documents, columns = corpus.documents, parse(features).columns
            read = [column for column in _TARGETS if column in columns]
            hides = any(held_out_targets(corpus, column).any() for column in read)
            shown = ~(hides & _in_held_out_group(documents, groups))
            if not shown.any():
                raise CrosstopicError(
                    f"every link has a document that is not for training, so its {read[0]} may "
                    "not be in the formula; give linked documents one split"
                )
            shown[shown] = Covariates(documents[shown]).complete(columns, _AVERAGE)
            design = Design.of(features, documents[shown], groups[shown])
            names = design.names
        elif features is not None:
            names, given = _given(as_pandas(features), corpus, groups)
        if encoder is not None:
            names += tuple(f"encoder[{each}]" for each in range(encoder.means.shape[1]))
        if len(names) > MAX_FEATURES or len(set(names)) < len(names):
            raise CrosstopicError(f"there may be {MAX_FEATURES:,} features, each with its own name")
        empty = cls(names, linked, np.zeros(0), np.arange(0), design, encoder, given)
        return replace(empty, hides_held_out=hides)._filled(corpus)

    @property
    def reads_embeddings(self) -> bool:
        """Whether the encoder's features come from the documents' own vectors."""
        return self.encoder is not None and self.encoder.projections is not None

    def for_unseen(
        self,
        corpus: Corpus,
        sources: Indices,
        groups: Indices,
        *tokens: Indices,
        with_columns: bool = True,
        with_encoder: bool = True,
    ) -> Self:
        """Return the features of pieces of documents, with one of ``rows`` for each piece.

        Each piece is from one of the ``sources``, and in one of the ``groups``. ``tokens`` are the
        pieces' words, offsets and languages, which are all that an encoder sees of them, except
        that a whole document brings its embedding. A part that is left out has the value of an
        average document.
        """
        _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
        own = np.ones((len(firsts), 1))
        if not with_columns:
            width = len(self.names) - (0 if self.encoder is None else self.encoder.means.shape[1])
            own = own * (np.bincount(self.rows) @ self.matrix[:, :width] / len(self.rows))
        elif self.design is not None or self.given is not None:
            # Documents that are inferred jointly must agree, just as in a fit.
            joined = np.arange(len(corpus))
            joined[sources] = sources[firsts][groups]
            own = self._columns(corpus.documents, joined)[sources[firsts]]
        vectors = None
        if self.encoder is not None and with_encoder:
            vectors = self.encoder.for_pieces(corpus, sources, *tokens)
        elif self.encoder is not None:
            vectors = np.zeros((len(sources), self.encoder.means.shape[1]))
        return self._with_rows(own, vectors, groups)

    def saved(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return the settings and the arrays that the matrix follows from, given the corpus."""
        design = None if self.design is None else self.design.to_json()
        arrays = {} if self.encoder is None else self.encoder.to_arrays()
        if self.given is not None:
            arrays["given"] = self.given
        settings = {"names": self.names, "linked": self.linked, "encoder": self.encoder_name}
        settings |= {"revision": self.encoder_revision, "hides_held_out": self.hides_held_out}
        return {**settings, "design": design}, arrays

    @classmethod
    def restored(
        cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]], corpus: Corpus
    ) -> Self:
        """Undo `saved`."""
        design = None if settings["design"] is None else Design.from_json(settings["design"])
        encoder = EncoderFeatures.from_arrays(arrays, corpus) if "vectors" in arrays else None
        names, linked = tuple(map(str, settings["names"])), bool(settings["linked"])
        origin = str(settings["encoder"]), str(settings["revision"])
        sources = design, encoder, arrays.get("given"), *origin
        empty = cls(names, linked, np.zeros(0), np.arange(0), *sources)
        return replace(empty, hides_held_out=bool(settings["hides_held_out"]))._filled(corpus)

    def _filled(self, corpus: Corpus) -> Self:
        groups = _groups(corpus, self.linked)
        own = np.ones((groups.max() + 1, 1)) if self.given is None else self.given
        if self.design is not None:
            own = self._designed(corpus.documents, groups)
        vectors = None if self.encoder is None else self.encoder.for_corpus(corpus)
        return self._with_rows(own, vectors, groups)

    def _with_rows(self, own: Floats, vectors: Any, groups: Indices) -> Self:
        """Join (group, column) features with the mean directions of (document, column) vectors."""
        if vectors is not None:
            members = np.ones(len(groups)), (groups, np.arange(len(groups)))
            sums = sparse.csr_array(members, (len(own), len(groups))) @ vectors
            own = np.hstack([own, unit_rows(sums, 1e-4)])
        own = np.ascontiguousarray(own, np.float64)
        whole_rows = own.view(f"V{own.shape[1] * own.itemsize}").ravel()
        _, firsts, rows = np.unique(whole_rows, return_index=True, return_inverse=True)
        # In the order of the groups, so that a sweep reads the table of α from start to end.
        order = np.argsort(firsts)
        return replace(self, matrix=own[firsts[order]], rows=np.argsort(order)[rows][groups])

    def _designed(
        self, documents: pd.DataFrame, groups: Indices, consequence: str | None = None
    ) -> Floats:
        """Return the design's (group, feature) rows, in standard units."""
        assert self.design is not None
        shown = ~(self.hides_held_out & _in_held_out_group(documents, groups))
        if shown.any():
            covariates = Covariates(documents[shown], dict(self.design.kinds))
            shown[shown] = covariates.complete(self.design.sources, consequence)
        own = np.zeros((groups.max(initial=-1) + 1, len(self.design.names)))
        own[:, 0] = 1  # in standard units, the intercept alone is the average
        natural = self.design.matrix(documents[shown], groups[shown])
        own[np.unique(groups[shown])] = self.design.standard(natural)
        return own

    def _columns(self, documents: pd.DataFrame, groups: Indices) -> Floats:
        """Return the (document, feature) first columns of other documents."""
        inverse = np.unique(groups, return_inverse=True)[1]
        if self.design is not None:
            return self._designed(documents, inverse, _AVERAGE)[inverse]
        assert self.given is not None
        columns = np.tile(self.given.mean(axis=0), (len(documents), 1))
        covariates = Covariates(documents, dict.fromkeys(self.names, "number"))
        varying, lacking = np.flatnonzero(np.ptp(self.given, axis=0)), []
        for column in varying:
            if (name := self.names[column]) in documents:
                columns[:, column] = covariates.numbers(name)
                covariates.require_agreement(name, columns[:, column], groups)
            else:
                lacking.append(name)
        if lacking and len(documents):
            warn(
                f"the documents have no column for the features {', '.join(lacking):.200}, so "
                "their prior takes the fitted documents' mean of each",
                stacklevel=6,
            )
        return columns


def _in_held_out_group(documents: pd.DataFrame, groups: Indices) -> NDArray[np.bool_]:
    return np.isin(groups, groups[is_held_out(documents)])


def _groups(corpus: Corpus, linked: bool) -> Indices:
    return corpus.document_groups if linked else np.arange(len(corpus))


def _given(features: Any, corpus: Corpus, groups: Indices) -> tuple[tuple[str, ...], Floats]:
    """Return a matrix's names, and its (group, feature) values."""
    try:
        values = np.array(features.toarray() if sparse.issparse(features) else features, np.float64)
    except (TypeError, ValueError):
        raise CrosstopicError(
            "features must be a formula, or a matrix of fixed numbers with a row for each document"
        ) from None
    firsts = np.unique(groups, return_index=True)[1]
    if values.ndim != 2 or len(values) not in (len(corpus), len(firsts)) or not values.size:
        raise CrosstopicError(
            f"features has the shape {values.shape}, but it needs a row for each of the "
            f"{len(corpus):,} documents or {len(firsts):,} link groups"
        )
    unnamed = [f"x{column}" for column in range(values.shape[1])]
    names = tuple(map(str, getattr(features, "columns", unnamed)))
    values = values if len(values) == len(corpus) else values[groups]
    covariates = Covariates(corpus.documents[["id"]])
    for row, column in np.argwhere(~(np.abs(values) <= _LARGEST))[:1]:
        cause = f"it is {values[row, column]:g}, but a feature lies within ±{_LARGEST:g}"
        covariates.refuse(names[column], row, cause)
    for column in np.flatnonzero((values != values[firsts][groups]).any(axis=0))[:1]:
        covariates.require_agreement(names[column], values[:, column], groups)
    return names, values[firsts]
