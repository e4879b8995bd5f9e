"""What the layers above may import beside the public names. Any of it can change."""

from crosstopic.inference.fitting import chain_segregation, fit_with
from crosstopic.inference.holding_back import lexicon_of
from crosstopic.inference.results.fits import (
    chain_view,
    given_names,
    language_position,
    pooled_view,
    run_of,
    summary_of,
    topic_view,
)
from crosstopic.inference.results.posterior.intervals import across_chains, tail_of
from crosstopic.inference.results.posterior.matching import RECURRING
from crosstopic.inference.results.posterior.pooling import PooledView
from crosstopic.inference.results.posterior.summaries import LastSweepWarning
from crosstopic.inference.results.ranking import RANKINGS, all_names, ranked
from crosstopic.inference.results.summary import move_counts
from crosstopic.inference.results.topics import TopicView, normalised
from crosstopic.inference.results.unseen import (
    completion_scores,
    crosslingual_scores,
    infer_shares,
    warn_of_unknown_words,
    with_stand_ins,
)
from crosstopic.inference.results.view import ChainView
from crosstopic.inference.resuming import changed_setting, is_settled
from crosstopic.inference.running.notices import on_compiling
from crosstopic.inference.running.options import Monitor, Options
from crosstopic.inference.running.settling import FEW_DRAWS, FEWEST_SETTLED_SWEEPS, drift, trends
from crosstopic.inference.storage.checkpoint import latest_checkpoint
from crosstopic.inference.structure.checks import whole_number
from crosstopic.inference.structure.history import KEEPABLE, import_arviz
from crosstopic.inference.structure.indices import chunks
from crosstopic.inference.structure.model import Floats, Unseen
from crosstopic.inference.structure.run import FROM_A_FIT, installed_software, version_of
from crosstopic.inference.structure.tracing import Model, read_structure

__all__ = [
    "FEWEST_SETTLED_SWEEPS",
    "FEW_DRAWS",
    "FROM_A_FIT",
    "KEEPABLE",
    "RANKINGS",
    "RECURRING",
    "ChainView",
    "Floats",
    "LastSweepWarning",
    "Model",
    "Monitor",
    "Options",
    "PooledView",
    "TopicView",
    "Unseen",
    "across_chains",
    "all_names",
    "chain_segregation",
    "chain_view",
    "changed_setting",
    "chunks",
    "completion_scores",
    "crosslingual_scores",
    "drift",
    "fit_with",
    "given_names",
    "import_arviz",
    "infer_shares",
    "installed_software",
    "is_settled",
    "language_position",
    "latest_checkpoint",
    "lexicon_of",
    "move_counts",
    "normalised",
    "on_compiling",
    "pooled_view",
    "ranked",
    "read_structure",
    "run_of",
    "summary_of",
    "tail_of",
    "topic_view",
    "trends",
    "version_of",
    "warn_of_unknown_words",
    "whole_number",
    "with_stand_ins",
]
