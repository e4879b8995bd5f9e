"""Read a fit: transfer, bounds, quality, convergence, comparisons, plots and reports."""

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
from crosstopic.analysis.monitors import cvl_monitor, monitor
from crosstopic.analysis.quality import diversity, retrieval, segregation
from crosstopic.analysis.topic_tables import topic_table
from crosstopic.analysis.transfer_bound import transfer, transfer_by_topic
from crosstopic.analysis.verdict import TransferVerdict, transfer_verdict

__all__ = [
    "Adaptation",
    "Convergence",
    "TransferVerdict",
    "adaptation",
    "coherence",
    "convergence",
    "cooccurrence_pairs",
    "cvl_monitor",
    "diversity",
    "document_bounds",
    "monitor",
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
