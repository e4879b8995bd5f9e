"""What the layers above may import beside the public names. Any of it can change."""

from crosstopic.inference.fitting import chain_segregation, fit_with
from crosstopic.inference.results.fits import chain_view, language_position, run_of
from crosstopic.inference.results.summary import summary_rows
from crosstopic.inference.results.unseen import (
    completion_scores,
    crosslingual_scores,
    infer_shares,
    warn_of_unknown_words,
)
from crosstopic.inference.results.view import ChainView, chunks, normalised
from crosstopic.inference.resuming import changed_setting
from crosstopic.inference.running.options import Monitor, Options
from crosstopic.inference.structure.checks import whole_number
from crosstopic.inference.structure.history import KEEPABLE
from crosstopic.inference.structure.model import Floats, Unseen
from crosstopic.inference.structure.tracing import Model, read_structure

__all__ = [
    "KEEPABLE",
    "ChainView",
    "Floats",
    "Model",
    "Monitor",
    "Options",
    "Unseen",
    "chain_segregation",
    "chain_view",
    "changed_setting",
    "chunks",
    "completion_scores",
    "crosslingual_scores",
    "fit_with",
    "infer_shares",
    "language_position",
    "normalised",
    "read_structure",
    "run_of",
    "summary_rows",
    "warn_of_unknown_words",
    "whole_number",
]
