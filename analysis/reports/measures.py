"""All that a report says of a fit."""

from dataclasses import dataclass, field

import pandas as pd

from crosstopic.analysis.diagnostics.chains import Convergence
from crosstopic.analysis.measures.domain_adaptation import Adaptation
from crosstopic.analysis.measures.inputs import quiet_posterior
from crosstopic.analysis.notes import Notes
from crosstopic.analysis.verdicts.grades import Verdict
from crosstopic.analysis.verdicts.translations import TransferVerdict
from crosstopic.inference import Fit, Posterior


@dataclass
class Target:
    """What was measured from the source to one language. None could not be."""

    lang: str
    verdict: Verdict
    translations: TransferVerdict | None = None
    top_pairs: pd.DataFrame | None = None  # from `transfer`, with CNPMI if there is a reference
    adaptation: Adaptation | None = None


@dataclass
class Measures:
    """The measures, and each section's notes on what it cannot say."""

    result: Fit
    chain: int | None  # None is the posterior
    source: str
    seed: int
    targets: list[Target] = field(default_factory=list)
    delta: float = 0.05
    has_reference: bool = False
    has_test: bool = False
    convergence: Convergence | None = None
    prediction: pd.DataFrame | None = None
    classification: pd.DataFrame | None = None
    alignment: pd.DataFrame | None = None
    formula: str | None = None
    effects: pd.DataFrame | None = None
    prevalence: dict[str, pd.DataFrame] = field(default_factory=dict)  # by column
    wording: dict[str, pd.DataFrame] = field(default_factory=dict)  # the sure words, by column
    num_chosen: int | None = None  # the documents that ``where`` chose
    notes: Notes = field(default_factory=Notes)

    @property
    def sweep_chain(self) -> int:
        """The chain whose last sweep gives the measures of single tokens, such as CVL."""
        return self.result.reference_chain if self.chain is None else self.chain

    @property
    def posterior(self) -> Posterior:
        """The fit's posterior, without its warning, which is among the notes."""
        return quiet_posterior(self.result)
