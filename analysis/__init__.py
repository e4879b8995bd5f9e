"""Read a fit: transfer, bounds, quality, convergence, comparisons, plots and reports."""

from crosstopic.analysis.cluster import connect
from crosstopic.analysis.comparison import compare
from crosstopic.analysis.comparison_page import comparison_report
from crosstopic.analysis.comparison_plots import plot_comparison
from crosstopic.analysis.cooccurrence import coherence, cooccurrence_pairs
from crosstopic.analysis.diagnostics import Convergence, convergence
from crosstopic.analysis.document_pairs import document_bounds
from crosstopic.analysis.domain_adaptation import Adaptation, adaptation
from crosstopic.analysis.exploring import (
    similar_documents,
    top_documents,
    translations,
    word_vectors,
)
from crosstopic.analysis.exporting import export
from crosstopic.analysis.monitors import cvl_monitor, monitor
from crosstopic.analysis.plots import plot_cvl, plot_topic_shares, plot_trace, plot_tsne
from crosstopic.analysis.quality import diversity, retrieval, segregation
from crosstopic.analysis.reporting import report
from crosstopic.analysis.topic_tables import topic_table
from crosstopic.analysis.transfer_bound import transfer, transfer_by_topic
from crosstopic.analysis.transfer_plots import (
    plot_adaptation_bound,
    plot_cvl_cnpmi,
    plot_entropy,
    plot_transfer_bound,
)
from crosstopic.analysis.verdict import TransferVerdict, transfer_verdict

__all__ = [
    "Adaptation",
    "Convergence",
    "TransferVerdict",
    "adaptation",
    "coherence",
    "compare",
    "comparison_report",
    "connect",
    "convergence",
    "cooccurrence_pairs",
    "cvl_monitor",
    "diversity",
    "document_bounds",
    "export",
    "monitor",
    "plot_adaptation_bound",
    "plot_comparison",
    "plot_cvl",
    "plot_cvl_cnpmi",
    "plot_entropy",
    "plot_topic_shares",
    "plot_trace",
    "plot_transfer_bound",
    "plot_tsne",
    "report",
    "retrieval",
    "segregation",
    "similar_documents",
    "top_documents",
    "topic_table",
    "transfer",
    "transfer_by_topic",
    "transfer_verdict",
    "translations",
    "word_vectors",
]
