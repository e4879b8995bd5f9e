"""Refuse a run that cannot fit into memory, and keep a large one from hoarding it."""

import ctypes
import math
import sys

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import release
from crosstopic.inference.samplers.protocol import Sampler
from crosstopic.inference.structure.checks import usable_bytes
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.sums import num_draws

_MANY_TOKENS = 2_000_000


def check_memory(sampler: Sampler, num_chains: int, num_records: int, num_kept: int) -> None:
    """Refuse chains and a trace that need more memory than there is."""
    layout = sampler.layout
    sampled = sum(math.prod(prior.shape) for prior in layout.structure.sampled.values())
    # A record is held twice while it joins the trace, and has some overhead as a Python object.
    record = 2 * (4 * num_kept * len(layout.tokens.words) + 8 * sampled) + 300
    chains = num_chains * (sampler.chain_bytes() + _sums_bytes(sampler.layout))
    trace = num_chains * num_records * record
    if chains + trace > (usable := usable_bytes()):
        advice = "fewer chains or topics, or a larger min_df"
        if trace > chains:
            advice = "a larger record_every, or keep less"
        raise CrosstopicError(
            f"this fit needs about {(chains + trace) / 1e9:,.1f} GB of memory, but only "
            f"{usable / 1e9:,.1f} GB are free; try {advice}"
        )


def release_memory(layout: Layout) -> None:
    """Hand freed pages back to the system. glibc would keep more of them than a run uses."""
    release(layout.tokens.words)
    is_worthwhile = sys.platform == "linux" and len(layout.tokens.words) >= _MANY_TOKENS
    if is_worthwhile and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))


def _sums_bytes(layout: Layout) -> int:
    """Estimate a chain's sums: two blocks, in which a token has been in up to three topics."""
    tokens, rows = len(layout.tokens.words), len(layout.structure.groups) + layout.num_rows
    return 2 * 8 * min(rows * layout.num_topics, 3 * tokens) + 2 * num_draws(tokens) * tokens
