"""The arrays that a sweep reads and writes.

`structure.layout` says what rows, keys, trunks and tails are. Paths with one trunk form a *branch*.
"""

from typing import NamedTuple

import numpy as np

from crosstopic.inference.kernels.compiling import Array

LARGEST_BATCH = 5
"""How many chains can run in lockstep."""

ATTEMPTS = 1000
"""After so many rejections a token stays as it is. That leaves the posterior invariant too, and no
degenerate weights can hang a sweep."""


class Flags(NamedTuple):
    """What is known when a sweep is compiled, so that the rest of the code falls away."""

    flat: bool  # each word is one path of one step
    sparse: bool  # keys are counted in lists of their non-zero topics, not in dense rows
    plain: bool  # no language factor, no response and no labels
    screened: int  # the width of a dense row if tokens are screened (see `screening`), or else 0
    summed: int  # the same if a dictionary's paths are summed (see `summing`)
    chains: int  # how many run in lockstep; more than one only if tokens are screened


class Tree(NamedTuple):
    """The forest as rows."""

    num_topics: int
    num_nodes: int
    word_paths: Array  # (word + 1,) offsets
    paths: Array  # (path,) PATH records
    step_edges: Array  # (step,) rows
    step_nodes: Array  # (step,) rows
    language_branches: Array  # (language + 1,) offsets
    branches: Array  # (branch,) BRANCH records
    key_lists: Array  # (key,) where the list of each row past the dense ones starts
    row_seeds: Array  # (row,) which line of ``seeds`` is added to its prior
    seeds: Array  # (seed, padded topic) line 0 is zero


class State(NamedTuple):
    """The chains of one batch. The first axis of every array is the chain."""

    topics: Array  # (token,)
    paths: Array  # (token,); empty in a flat forest
    generator: Array  # () the state of wyrand
    table: Array  # (dense row, padded topic) counts
    list_topics: Array  # (slot,) ascending within a list, and K past its end
    list_counts: Array  # (slot,)
    row_priors: Array  # (row,)
    path_priors: Array  # (path,) the key's prior times the tail's prior mean
    alpha: Array  # (prior row, padded topic)
    chi: Array  # () zero without a language factor
    responses: Array  # (document,) standardised; NaN where there is none
    eta: Array  # (padded topic,)
    variance: Array  # ()
    labels: Array  # (document,) classes; -1 where there is none
    class_eta: Array  # (topic, class)


class Work(NamedTuple):
    """What is known about the open document and token. The first axis is the chain."""

    group_counts: Array  # (padded topic,)
    group_prior: Array  # (padded topic,) alpha and the soft links
    language_counts: Array  # (padded topic,) the group's tokens in the open language
    language_prior: Array  # () chi times the group's languages
    tilt: Array  # (padded topic,) the response factor at the reference residual
    response: Array  # () a RESPONSE record
    label: Array  # () a LABEL record
    class_totals: Array  # (class,) η summed over the document's tokens
    coefficients: Array  # (branch, padded topic) every factor but the key's count and the tail
    own_coefficients: Array  # (padded topic,) for screening: with one token of the topic removed
    coefficient_sums: Array  # (branch,)
    word_prior: Array  # () β of the open language, where it is the same for all its words
    weights: Array  # (candidate,)
    path_sums: Array  # for the one chain: (path of a word + 1, padded topic), with zeros first
    lane_bounds: Array  # (2 BLOCK,) zeros, then the running sum of a screened token's lanes
    point: Array  # () where its draw fell
    block_slots: Array  # (block,) where each block of candidates lies in the lists
    block_paths: Array  # (block,) and whose it is
    choice: Array  # () a CHOICE record
    hole: Array  # for all chains: a zero amid ones, which slides under a token's own topic


RESPONSE = np.dtype(
    [
        (name, np.float64)
        for name in ("per_token", "residual", "reference", "lowest", "highest", "precision")
    ]
)
LABEL = np.dtype(
    [("observed", np.int64), ("per_token", np.float64), ("log_likelihood", np.float64)]
)
# What a token needs of a path lies in one record, and so in one cache line.
PATH = np.dtype(
    [(name, np.uint32) for name in ("list", "branch", "key", "first_tail", "stop_tail")]
)
# The rows of the root, the trunk, the node after it, and one of that node's keys.
BRANCH = np.dtype([(name, np.uint32) for name in ("root", "trunk", "hub", "key")])
CHOICE = np.dtype([(name, np.uint32) for name in ("topic", "path", "slot", "old_slot")])
