"""Refuse a run that cannot fit into memory, before it starts."""

from pathlib import Path

import psutil

from crosstopic.corpus import CrosstopicError
from crosstopic.inference.structure.layout import Layout

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def usable_bytes() -> int:
    """Return the memory that is free, or a container's limit if that is less."""
    limits = [int(psutil.virtual_memory().available)]
    for path in _CONTAINER_LIMITS:
        try:
            limits.append(int(Path(path).read_text(encoding="ascii")))
        except (OSError, ValueError):
            continue
    return min(limits)


def check_memory(layout: Layout, num_chains: int, num_records: int, num_kept: int) -> None:
    """Refuse chains and a trace that need more memory than there is."""
    sampled = sum(max(prior.shape, default=1) for prior in layout.structure.sampled.values())
    # A record is held twice while it joins the trace, and has some overhead as a Python object.
    record = 2 * (4 * num_kept * len(layout.tokens.words) + 8 * sampled) + 300
    chains, trace = num_chains * layout.chain_bytes(), num_chains * num_records * record
    if chains + trace > (usable := usable_bytes()):
        advice = "fewer chains or topics, or a larger min_df"
        if trace > chains:
            advice = "a larger record_every, or keep less"
        raise CrosstopicError(
            f"this fit needs about {(chains + trace) / 1e9:,.1f} GB of memory, but only "
            f"{usable / 1e9:,.1f} GB are free; try {advice}"
        )
