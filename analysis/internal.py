"""What the layers above may import beside the public names. Any of it can change."""

from crosstopic.analysis.covariates.estimates import ruler_of
from crosstopic.analysis.exports.records import (
    fit_record,
    inferred_lines,
    label_columns,
    topic_records,
)
from crosstopic.analysis.exports.text import CREATOR, as_json, csv_table
from crosstopic.analysis.plots.covariates import with_labels
from crosstopic.analysis.reports.contents import take_measures
from crosstopic.analysis.reports.fit_page import write_report
from crosstopic.analysis.reports.records import measures_record
from crosstopic.analysis.verdicts.sentences import alignment_summary

__all__ = [
    "CREATOR",
    "alignment_summary",
    "as_json",
    "csv_table",
    "fit_record",
    "inferred_lines",
    "label_columns",
    "measures_record",
    "ruler_of",
    "take_measures",
    "topic_records",
    "with_labels",
    "write_report",
]
