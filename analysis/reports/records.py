"""What a report finds, as data."""

import dataclasses
from typing import Any

from crosstopic.analysis.diagnostics.grading import grading
from crosstopic.analysis.diagnostics.weighing import Measures, Target
from crosstopic.analysis.reports.findings import findings
from crosstopic.analysis.reports.methods import methods


def measures_record(found: Measures) -> dict[str, Any]:
    """Return the findings and their figures as plain values."""
    prediction, classes = found.prediction, found.classification
    return {
        "findings": list(map(dataclasses.asdict, findings(found))),
        "chain": found.sweep_chain,
        "posterior": found.chain is None,
        "source": found.source,
        "targets": {own.lang: _target_record(found, own) for own in found.targets},
        "convergence": _single_values(found.convergence),
        "prediction": None if prediction is None else prediction.reset_index(),
        "classification": None if classes is None else classes.reset_index(),
        "alignment": found.alignment,
        "effects": found.effects,
        "methods": methods(found),
        "notes": list(dict.fromkeys(line for lines in found.notes.values() for line in lines)),
    }


def _target_record(found: Measures, own: Target) -> dict[str, Any]:
    pairs = own.top_pairs
    means = None if pairs is None else pairs.drop(columns="topic").mean(numeric_only=True).to_dict()
    graded = grading(found, own)
    return {
        "grade": graded.grade,
        "evidence": [dataclasses.asdict(each) | {"grade": each.grade} for each in graded.readings],
        "transfer": _single_values(own.verdict),
        "top_pairs": means,
        "segregation": own.segregation,
        "retrieval": own.retrieval,
        "adaptation": _single_values(own.adaptation),
    }


def _single_values(result: Any) -> dict[str, Any] | None:
    """Return a result's fields, without its tables."""
    if result is None:
        return None
    fields = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    return {name: value for name, value in fields.items() if not getattr(value, "ndim", 0)}
