"""Take all of a report's measures."""

from functools import partial
from typing import Any

from crosstopic.analysis.covariates.estimates import model_formula
from crosstopic.analysis.diagnostics.chains import convergence
from crosstopic.analysis.diagnostics.weighing import Measures, measure_transfer
from crosstopic.analysis.reports.covariates import measure_covariates
from crosstopic.analysis.reports.predictions import label_accuracies, response_errors
from crosstopic.inference import Fit
from crosstopic.inference.internal import fit_state


def take_measures(result: Fit, *, formula: str | None = None, **options: Any) -> Measures:
    """Add effects, convergence and predictions to what `measure_transfer` finds."""
    found, test = measure_transfer(result, **options)
    seed = found.seed
    measure_covariates(found, formula or model_formula(result))
    found.convergence = found.attempt("convergence", "verdict", partial(convergence, result))
    if found.convergence is not None:
        found.note("convergence", *found.convergence.notes)
    if test is not None and fit_state(result).structure.response is not None:
        found.prediction = found.attempt(
            "response", "test", partial(response_errors, result, test, found.chain, seed)
        )
    if test is not None and fit_state(result).structure.labels is not None:
        found.classification = found.attempt(
            "labels", "test", partial(label_accuracies, result, test, found.chain, seed)
        )
    return found
