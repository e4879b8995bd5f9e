"""What may happen to a partial chain after its next sweep has begun."""

import numpy as np
from tiny_cases import state_of

from crosstopic.inference.mcmc.starts import random_chain
from crosstopic.inference.partial.sampler import PartialSampler

CHANGES = {
    "nothing": lambda _: None,
    "chain": lambda batch: batch.set_chain(0, random_chain(batch.structure, 1, 0)),
    "generator": lambda batch: batch.reseed(0, 7),
    "values": lambda batch: batch.set_values(0, {}),
}


def assert_beginning_early_changes_nothing(early, change):
    """Compare a batch with one thread that waits, in all that is read around a change."""
    plain = PartialSampler(early.structure).load([early.chain(0)])
    early.continues = True
    for step in (lambda batch: batch.sweep(1), change, lambda batch: batch.sweep(2)):
        step(early), step(plain)
        np.testing.assert_array_equal(state_of(early.chain(0)), state_of(plain.chain(0)))
        assert early.log_joint(0) == plain.log_joint(0)
    assert early._ahead and not plain._ahead
