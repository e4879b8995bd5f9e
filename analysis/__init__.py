"""Read a fit: transfer, bounds, quality, convergence, comparisons, plots and reports."""

from crosstopic.analysis.comparison.cluster import connect
from crosstopic.analysis.comparison.compare import compare
from crosstopic.analysis.comparison.topic_choice import TopicChoice, choose_topics
from crosstopic.analysis.covariates.codes import coding_sample
from crosstopic.analysis.covariates.estimates import AlignmentWarning, effects, prevalence
from crosstopic.analysis.covariates.wording import wording
from crosstopic.analysis.diagnostics.chains import Convergence, ConvergenceWarning, convergence
from crosstopic.analysis.diagnostics.monitors import cvl_monitor, monitor
from crosstopic.analysis.exploration.neighbours import (
    similar_documents,
    top_documents,
    translations,
    word_vectors,
)
from crosstopic.analysis.exploration.related import related_topics
from crosstopic.analysis.exploration.topic_tables import topic_table
from crosstopic.analysis.exports.formats import export
from crosstopic.analysis.exports.shares import write_shares
from crosstopic.analysis.measures.cooccurrence import coherence, cooccurrence_pairs
from crosstopic.analysis.measures.definition import Measure, Trial
from crosstopic.analysis.measures.document_pairs import document_bounds
from crosstopic.analysis.measures.domain_adaptation import Adaptation, adaptation
from crosstopic.analysis.measures.evaluation import Evaluation, evaluate
from crosstopic.analysis.measures.quality import diversity, retrieval, segregation, topic_quality
from crosstopic.analysis.measures.transfer_bound import transfer, transfer_by_topic
from crosstopic.analysis.plots.bounds import (
    plot_adaptation_bound,
    plot_cvl_cnpmi,
    plot_entropy,
    plot_transfer_bound,
)
from crosstopic.analysis.plots.comparisons import plot_comparison
from crosstopic.analysis.plots.covariates import plot_effects, plot_prevalence, plot_wording
from crosstopic.analysis.plots.fits import plot_cvl, plot_topic_shares, plot_trace, plot_tsne
from crosstopic.analysis.reports.comparison_page import comparison_report
from crosstopic.analysis.reports.fit_page import report
from crosstopic.analysis.verdicts.topics import alignment
from crosstopic.analysis.verdicts.translations import TransferVerdict, transfer_verdict
from crosstopic.corpus.internal import LeakageWarning

__all__ = [
    "Adaptation",
    "AlignmentWarning",
    "Convergence",
    "ConvergenceWarning",
    "Evaluation",
    "LeakageWarning",
    "Measure",
    "TopicChoice",
    "TransferVerdict",
    "Trial",
    "adaptation",
    "alignment",
    "choose_topics",
    "coding_sample",
    "coherence",
    "compare",
    "comparison_report",
    "connect",
    "convergence",
    "cooccurrence_pairs",
    "cvl_monitor",
    "diversity",
    "document_bounds",
    "effects",
    "evaluate",
    "export",
    "monitor",
    "plot_adaptation_bound",
    "plot_comparison",
    "plot_cvl",
    "plot_cvl_cnpmi",
    "plot_effects",
    "plot_entropy",
    "plot_prevalence",
    "plot_topic_shares",
    "plot_trace",
    "plot_transfer_bound",
    "plot_tsne",
    "plot_wording",
    "prevalence",
    "related_topics",
    "report",
    "retrieval",
    "segregation",
    "similar_documents",
    "top_documents",
    "topic_quality",
    "topic_table",
    "transfer",
    "transfer_by_topic",
    "transfer_verdict",
    "translations",
    "word_vectors",
    "wording",
    "write_shares",
]
