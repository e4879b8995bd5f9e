"""What a report finds, as data."""

import dataclasses
from typing import Any

from crosstopic.analysis.reports.findings import findings
from crosstopic.analysis.reports.measures import Measures, Target
from crosstopic.analysis.reports.methods import methods
from crosstopic.analysis.reports.references import references
from crosstopic.analysis.verdicts.sentences import readings


def measures_record(found: Measures) -> dict[str, Any]:
    """Return the findings and their figures as plain values."""
    prediction, classes = found.prediction, found.classification
    paragraph = methods(found)
    return {
        "findings": list(map(dataclasses.asdict, findings(found))),
        "chain": found.sweep_chain,
        "posterior": found.chain is None,
        "source": found.source,
        "targets": {own.lang: _target_record(own) for own in found.targets},
        "convergence": _single_values(found.convergence),
        "prediction": None if prediction is None else prediction.reset_index(),
        "classification": None if classes is None else classes.reset_index(),
        "alignment": found.alignment,
        "effects": found.effects,
        "prevalence": found.prevalence,
        "wording": found.wording,
        "methods": paragraph,
        "references": references(paragraph),
        "notes": list(dict.fromkeys(line for lines in found.notes.values() for line in lines)),
    }


def _target_record(own: Target) -> dict[str, Any]:
    pairs = own.top_pairs
    means = None if pairs is None else pairs.drop(columns="topic").mean(numeric_only=True).to_dict()
    evidence = own.verdict.evidence
    return {
        "grade": own.verdict.grade,
        "evidence": readings(own.verdict),
        "transfer": _single_values(own.translations),
        "top_pairs": means,
        "segregation": evidence.segregation,
        "retrieval": evidence.retrieval and evidence.retrieval.hits,
        "adaptation": _single_values(own.adaptation),
    }


def _single_values(result: Any) -> dict[str, Any] | None:
    """Return a result's fields, without its tables."""
    if result is None:
        return None
    fields = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    return {name: value for name, value in fields.items() if not getattr(value, "ndim", 0)}
