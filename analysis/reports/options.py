"""What a report measures. This is the only declaration of these options."""

# ruff: noqa: RUF009 (`option` returns a dataclass field)

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from crosstopic.analysis.covariates.codes import Coded
from crosstopic.analysis.measures.inputs import check_delta
from crosstopic.analysis.measures.word_pairs import Pairs
from crosstopic.corpus import Corpus, CrosstopicError, Encoder
from crosstopic.corpus.internal import Documents, option
from crosstopic.inference.internal import whole_number


@dataclass(kw_only=True)
class MeasureOptions:
    """The evidence, the languages and the effects of a report."""

    reference: Documents | Corpus | None = option(None, "Unseen linked documents, for CNPMI.")
    test: Documents | Corpus | None = option(
        None,
        "Unseen documents: with links for retrieval, with labels for a classifier, and with "
        "responses for the error of a supervised fit.",
    )
    pairs: Pairs | None = option(
        None,
        "Translations, as evidence for `alignment`: a `Lexicon`, or a list for the first target.",
    )
    encoder: Encoder | None = option(None, "Further evidence for `alignment`.")
    source: str | None = option(
        None,
        "By default the first language, or the source of soft links. Its topics also measure the "
        "other languages, as in `effects`.",
    )
    target: str | None = option(None, "By default each of the other languages.")
    labels: Iterable[Any] | None = option(None, "The classes of the test documents to keep.")
    formula: str | None = option(
        None,
        "For `effects`, by default the model's own ``prevalence``. Its first category also gets "
        "its `wording`.",
    )
    where: ArrayLike | None = option(None, "The documents that take part in `effects`.")
    cluster: str | None = option(None, "The column that groups the documents, as in `effects`.")
    coded: Coded | None = option(None, "The columns that hold topics' codes, as in `effects`.")
    chain: int | None = option(None, "One chain's last sweep, in place of the posterior.")
    delta: float = option(0.05, "The probability with which a bound may fail.")
    seed: int = option(0, "It decides every draw of the analysis.")

    def __post_init__(self) -> None:
        if self.labels is not None and self.test is None:
            raise CrosstopicError("labels applies only with test documents")
        self.delta, self.seed = check_delta(self.delta), whole_number("seed", self.seed, 0)
