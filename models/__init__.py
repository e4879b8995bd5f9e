"""The model zoo and the blocks that its programs are made of."""

from crosstopic.models.blocks import (
    comparable_documents,
    flat_words,
    forest_words,
    independent_documents,
    linked_documents,
    observe_labels,
    observe_responses,
    observe_words,
    soft_linked_documents,
    token_topics,
    topic_shares,
)
from crosstopic.models.catalogue import models_by_level
from crosstopic.models.distributions import DirichletForest, Dirichlets
from crosstopic.models.features.shares import feature_shares
from crosstopic.models.forest.building import build_forest
from crosstopic.models.forest.paths import Forest
from crosstopic.models.simulation import simulate
from crosstopic.models.zoo import (
    LDA,
    MLSLDA,
    PLTM,
    CBiLDA,
    EncoderTransfer,
    SoftLink,
    TreePLTM,
    WordTransfer,
)

__all__ = [
    "LDA",
    "MLSLDA",
    "PLTM",
    "CBiLDA",
    "DirichletForest",
    "Dirichlets",
    "EncoderTransfer",
    "Forest",
    "SoftLink",
    "TreePLTM",
    "WordTransfer",
    "build_forest",
    "comparable_documents",
    "feature_shares",
    "flat_words",
    "forest_words",
    "independent_documents",
    "linked_documents",
    "models_by_level",
    "observe_labels",
    "observe_responses",
    "observe_words",
    "simulate",
    "soft_linked_documents",
    "token_topics",
    "topic_shares",
]
