"""The experiments of Hao and Paul, and the table of Boyd-Graber's slides, on any corpus."""

from crosstopic.analysis.experiments.classification import downstream
from crosstopic.analysis.experiments.rating_table import ratings
from crosstopic.analysis.experiments.results import Experiment
from crosstopic.analysis.experiments.topic_pairs import downsampling, entropy, sampling

__all__ = ["Experiment", "downsampling", "downstream", "entropy", "ratings", "sampling"]
