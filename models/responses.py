"""Responses in standard units."""

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.models.tokens import document_lengths


def response_scale(corpus: Corpus) -> tuple[float, float]:
    """Return the mean and the population deviation of a corpus's responses."""
    given = corpus.responses[~np.isnan(corpus.responses)]
    if len(given) == 0:
        raise CrosstopicError(
            "no document has a response; give some of them a number in the column 'response'"
        )
    if given.min() == given.max():
        raise CrosstopicError(
            f"the responses are all equal ({given[0]:g}), so there is nothing to learn from them"
        )
    largest = np.abs(given).max()  # so that squares neither overflow nor vanish
    return float((given / largest).mean() * largest), float((given / largest).std() * largest)


def standard_responses(corpus: Corpus) -> NDArray[np.float64]:
    """Return the (document,) standardised responses, NaN for an unrated or empty document."""
    mean, deviation = response_scale(corpus)
    values = np.where(document_lengths(corpus) > 0, (corpus.responses - mean) / deviation, np.nan)
    if np.isnan(values).all():
        raise CrosstopicError("every document that has a response is empty after preprocessing")
    return values
