"""What the layers above may import beside the public names. Any of it can change."""

from crosstopic.analysis.exports.text import csv_lines
from crosstopic.analysis.measures.inputs import check_delta
from crosstopic.analysis.reports.contents import Measures, Target, take_measures
from crosstopic.analysis.reports.findings import findings
from crosstopic.analysis.reports.fit_page import write_report

__all__ = [
    "Measures",
    "Target",
    "check_delta",
    "csv_lines",
    "findings",
    "take_measures",
    "write_report",
]
