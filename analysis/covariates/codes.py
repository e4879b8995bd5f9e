"""Estimates that rest on a random sample of coded documents, and hold whatever the model got wrong.

With a document's predicted code m, and its code y in a sample drawn with probability π, the outcome
is m + (y − m) / π, or m outside the sample. Its expectation over samples is y for any m, so a good
topic only narrows the interval (design-based supervised learning; Egami et al., 2023).
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from crosstopic.analysis.covariates.regression import Regression
from crosstopic.analysis.covariates.selection import Mask, checked_mask
from crosstopic.analysis.sheets import write_sheet
from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import StrPath, language_name, metadata_of, warn
from crosstopic.inference import Fit
from crosstopic.inference.internal import Floats, fit_state, topic_number, whole_number
from crosstopic.models.internal import Covariates, document_lengths

Coded: TypeAlias = Mapping[int | str, str]
"""From a topic's number or name to the column that holds its codes."""

_FEWEST_CODES = 10  # in a language


def coding_sample(
    result: Fit,
    n: int,
    path: StrPath | None = None,
    *,
    where: ArrayLike | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Draw ``n`` documents at random for people to code, equally many from each language.

    The sheet shows no topic, so that the model cannot sway the coders. A larger sample with the
    same ``seed`` holds the smaller one. Join the filled sheet by `Fit.with_columns`, and name its
    columns in ``coded=`` of `effects` or `prevalence`.

    Parameters
    ----------
    path
        A new ``.xlsx`` workbook to write. One that exists is refused, as it may hold codes.
    where
        The documents to draw from. Give `effects` the same.

    Returns
    -------
    A DataFrame of ``id``, ``lang``, ``text`` and a blank ``code``.
    """
    corpus, n = fit_state(result).corpus, whole_number("n", n, 1)
    rows = np.flatnonzero(checked_mask(corpus, where) & (document_lengths(corpus) > 0))
    if n > len(rows):
        raise CrosstopicError(f"n is {n:,}, but only {len(rows):,} documents have words")
    rows = np.random.default_rng(whole_number("seed", seed, 0)).permutation(rows)
    turns = pd.Series(rows).groupby(corpus.document_languages[rows]).cumcount()
    rows = rows[np.argsort(turns.to_numpy(), kind="stable")[:n]]
    documents = corpus.documents.iloc[
        rows[np.argsort(corpus.document_languages[rows], kind="stable")]
    ]
    texts = documents.reindex(columns=["text"])["text"]
    if "tokens" in documents:
        texts = texts.astype(object).fillna(documents["tokens"].map(" ".join, na_action="ignore"))
    sheet = documents[["id", "lang"]].assign(text=texts, code=np.nan)
    if path is not None:
        write_sheet(sheet, Path(path))
    return sheet


def with_codes(
    table: pd.DataFrame, result: Fit, regression: Regression, coded: Coded | None
) -> pd.DataFrame:
    """Replace the coded topics' rows of a regression's table by estimates of their codes."""
    if coded is None:
        return table
    if not isinstance(coded, Mapping):
        raise CrosstopicError(
            f"coded maps topics to columns, as in {{3: 'code'}}, not {coded!r:.40}"
        )
    shares, agreements = result.doc_topic(), {}
    table = table.assign(note=table.get("note", ""), coded="", agreement="")
    for key, column in coded.items():
        topic, codes = topic_number(key, result.topic_names), _codes(result, column)
        estimate = _CodedEstimate(result, regression, shares[:, topic], codes)
        agreements[topic] = estimate.agreement
        own = estimate.columns() | {"coded": column} | ({"ruler": ""} if "ruler" in table else {})
        own["agreement"] = ", ".join(f"{lang} {r:.2f}" for lang, r in estimate.agreement.items())
        for name, values in own.items():
            table.loc[table["topic"] == topic, name] = values
    table.attrs["agreement"] = agreements
    return table


def _codes(result: Fit, name: str) -> Floats:
    """Return the (document,) codes, with NaN where there is none."""
    covariates = Covariates(metadata_of(result.corpus))
    cells = covariates.column(name).cells.astype(object)
    cells = cells.mask(cells.map(str).str.strip() == "")
    codes = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    for row in np.flatnonzero(cells.notna() & ~((codes >= 0) & (codes <= 1)))[:1]:
        cause = f"a code is 0, 1, a share between them or blank, not {cells.iloc[row]!r:.40}"
        covariates.refuse(name, row, cause)
    if np.isnan(codes).all():
        raise CrosstopicError(f"the column {name!r} holds no code")
    return np.asarray(codes)


class _CodedEstimate:
    """One topic's codes, which are a simple random sample within each language."""

    def __init__(self, result: Fit, regression: Regression, shares: Floats, codes: Floats) -> None:
        self.regression, self.agreement = regression, dict[str, float]()
        self.outcome = np.zeros(len(codes))
        # What sampling adds to a document's variance: as its own code shows, and on average.
        self.seen, self.expected = np.zeros(len(codes)), np.zeros(len(codes))
        self.notes = np.full(regression.influence.shape[0], "", object)
        takes_part = regression.members.sum(axis=0) > 0
        for position, lang in enumerate(result.corpus.languages):
            rows = np.flatnonzero(takes_part & (regression.languages == position))
            is_coded = ~np.isnan(codes[rows])
            if is_coded.sum() < _FEWEST_CODES:
                self.outcome[rows] = shares[rows]
                self._refuse(position, f"{language_name(lang)} has under {_FEWEST_CODES} codes")
                continue
            sample, odds = rows[is_coded], 1 / is_coded.mean() - 1
            self.outcome[rows] = _predicted(shares[rows], codes[rows], is_coded)
            errors = codes[sample] - self.outcome[sample]
            self.outcome[sample] += (1 + odds) * errors
            self.seen[sample] = odds * (1 + odds) * errors**2
            # One error at least, since a small sample may have none by luck.
            self.expected[rows] = odds * max(errors @ errors, 1) / len(sample)
            with np.errstate(invalid="ignore"):  # equal codes have no correlation
                self.agreement[lang] = float(np.corrcoef(shares[sample], codes[sample])[0, 1])

    def columns(self) -> dict[str, object]:
        """Return the table's columns, each with a value for every contrast."""
        mean, variance = self.regression.of_outcome(self.outcome)
        # A group that got few codes by chance must not look surer for it.
        variance += np.maximum(self.regression.influence.power(2) @ (self.expected - self.seen), 0)
        reach = -special.ndtri(self.regression.tail) * np.sqrt(variance)
        known = np.where(self.notes == "", 1.0, np.nan)
        figures = {"estimate": mean, "lower": mean - reach, "upper": mean + reach}
        return {name: known * values for name, values in figures.items()} | {
            "chains_agreeing": known,
            "note": self.notes,
        }

    def _refuse(self, language: int, note: str) -> None:
        if (rests := self.regression.rests_on(language)).any():
            self.notes[rests] = note
            warn(f"some rows of a coded topic have no estimate: {note}")


def _predicted(shares: Floats, codes: Floats, is_coded: Mask) -> Floats:
    """Predict each document's code from its topic share, but never with the help of its own."""
    features = np.column_stack([np.ones(len(shares)), np.sqrt(shares), shares])
    sample = features[is_coded]
    solver = np.linalg.solve(sample.T @ sample + np.diag([0, 0.01, 0.01]), sample.T)
    predicted, leverages = features @ (solver @ codes[is_coded]), (sample * solver.T).sum(axis=1)
    predicted[is_coded] = (predicted[is_coded] - leverages * codes[is_coded]) / (1 - leverages)
    return np.asarray(predicted.clip(0, 1))
