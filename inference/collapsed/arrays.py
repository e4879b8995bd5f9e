"""The arrays that a sweep reads and writes.

`arrays.layout` says what rows, keys, trunks and tails are. Paths with one trunk form a *branch*.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import typeof, types
from numba.core import cgutils
from numba.extending import intrinsic

from crosstopic.inference.kernels.compiler import Array, inlined
from crosstopic.inference.kernels.vectors import BLOCK, CACHE_LINE, aligned

LARGEST_BATCH = 5
"""How many chains can run in lockstep."""

MOST_BRANCHES, MOST_PATHS = 16, 32
"""How many branches of a language, and paths of a word, `work_on_stack` has room for."""

QUEUE = 128
"""How many tokens of a document are looked through at once, for those that are to be screened."""

ATTEMPTS = 1000
"""After so many rejections a token stays as it is. That leaves the posterior invariant too, and no
degenerate weights can hang a sweep."""


class Flags(NamedTuple):
    """What is known when a sweep is compiled, so that the rest of the code falls away."""

    flat: bool  # each word is one path of one step
    sparse: bool  # keys are counted in lists of their non-zero topics, not in dense rows
    plain: bool  # no language factor and no target
    screened: int  # the width of a dense row if tokens are screened (screened.py), or else 0
    background: bool  # its tokens' topics are integrated out (groups.py); only if screened
    chains: int  # how many run in lockstep; more than one only if tokens are screened


class Tree(NamedTuple):
    """The forest as rows, and all else that no sweep changes."""

    num_topics: int
    num_nodes: int
    path_chance: float  # that a document's tokens, or a queue's, may change their paths in a sweep
    word_paths: Array  # (word + 1,) offsets
    paths: Array  # (path,) PATH records
    is_background: Array  # (path,)
    step_edges: Array  # (step,) rows
    step_nodes: Array  # (step,) rows
    language_branches: Array  # (language + 1,) offsets
    branches: Array  # (branch,) BRANCH records
    key_lists: Array  # (key,) where the list of each row past the dense ones starts
    row_seeds: Array  # (row,) which line of ``seeds`` is added to its prior
    seeds: Array  # (seed, padded topic) line 0 is zero
    hole: Array  # (2 padded topic,) a zero amid ones, which slides under a screened token's topic


class State(NamedTuple):
    """The chains of one batch. The first axis of every array but ``table`` is the chain."""

    topics: Array  # (token,)
    paths: Array  # (token,); empty in a flat forest
    generator: Array  # () the state of wyrand
    table: Array  # (dense row, chain, padded topic) counts; a word's lie together for all chains
    list_topics: Array  # (slot,) ascending within a list, and K past its end
    list_counts: Array  # (slot,)
    row_priors: Array  # (row,)
    path_priors: Array  # (path,) the key's prior times the prior mean of the rest of the path
    alpha: Array  # (prior row, padded topic)
    chi: Array  # () zero without a language factor
    likelihood: Array  # () the target's kind, as its position in `LIKELIHOODS`
    targets: Array  # (document,) NaN where there is none
    eta: Array  # (topic, column)
    variance: Array  # () of a response


class Work(NamedTuple):
    """What is known about the open document and token. The first axis is the chain."""

    group_counts: Array  # (padded topic,)
    group_prior: Array  # (padded topic,) alpha and the soft links
    language_counts: Array  # (padded topic,) the group's tokens in the open language
    language_prior: Array  # () chi times the group's languages
    tilt: Array  # (padded topic,) the response factor at the reference residual
    response: Array  # () a RESPONSE record
    target: Array  # () a TARGET record, for a Metropolis test
    totals: Array  # (column,) η summed over the document's tokens
    coefficients: Array  # (branch, padded topic) all but the key's count, the tail and `trunks`
    coefficient_sums: Array  # (branch,)
    trunks: Array  # (branch, padded topic) if screened, as the branches then share a coefficient
    word_prior: Array  # () β of the open language, where it is the same for all its words
    weights: Array  # (candidate,)
    lane_bounds: Array  # (2 BLOCK,) zeros, then the running sum of a screened token's lanes
    queue: Array  # (QUEUE,) the tokens that a forest's chain screens next
    queued: Array  # () and their number
    point: Array  # () where its draw fell
    block_slots: Array  # (block,) where each block of candidates lies in the lists
    block_paths: Array  # (block,) and whose it is
    choice: Array  # () a CHOICE record


RESPONSE = np.dtype(
    [
        (name, np.float64)
        for name in ("per_token", "residual", "reference", "lowest", "highest", "precision")
    ]
)
TARGET = np.dtype([(name, np.float64) for name in ("value", "per_token", "log_likelihood")])
# What a token needs of a path lies in one record, and so in one cache line.
PATH = np.dtype(
    [(name, np.uint32) for name in ("list", "branch", "key", "first_tail", "stop_tail")]
    + [("emission", np.float32)]
)
# The rows of the root, the trunk, the node after it, and one of that node's keys.
BRANCH = np.dtype([(name, np.uint32) for name in ("root", "trunk", "hub", "key")])
CHOICE = np.dtype([(name, np.uint32) for name in ("topic", "path", "slot", "old_slot")])


@inlined
def paths_of(flags: Flags, tree: Tree, word: int) -> tuple[int, int]:
    """Return the range of a word's paths."""
    if flags.flat:
        return int(word), int(word) + 1
    return int(np.int64(tree.word_paths[word])), int(np.int64(tree.word_paths[word + 1]))


@inlined
def path_of(flags: Flags, state: State, word: int, token: int, chain: int) -> int:
    """Return the path that a token has."""
    return int(word if flags.flat else state.paths[chain, token])


@inlined
def key_of(flags: Flags, tree: Tree, path: int) -> int:
    """Return the row of a path's key."""
    return int(np.uint32(tree.num_nodes + path) if flags.flat else tree.paths[path]["key"])


@inlined
def list_of(flags: Flags, tree: Tree, path: int) -> int:
    """Return the first slot of the list of a path's key."""
    return int(tree.key_lists[path] if flags.flat else tree.paths[path]["list"])


@inlined
def tail_of(flags: Flags, tree: Tree, path: int) -> tuple[int, int]:
    """Return the range of a path's steps after its key."""
    if flags.flat or flags.screened:
        return 0, 0
    return int(tree.paths[path]["first_tail"]), int(tree.paths[path]["stop_tail"])


@inlined
def branch_of(flags: Flags, tree: Tree, path: int) -> int:
    """Return a path's branch, numbered within its language."""
    return 0 if flags.flat else int(tree.paths[path]["branch"])


@inlined
def is_integrated_out(flags: Flags, tree: Tree, path: int) -> bool:
    """Tell whether the tokens on a path are left out of their documents' counts."""
    return flags.background and bool(tree.is_background[path])


@inlined
def branch_rows(tree: Tree, language: int, branch: int) -> Any:
    """Return a branch's `BRANCH` record."""
    return tree.branches[tree.language_branches[language] + np.uint32(branch)]


def empty_work(
    chains: int, width: int, branches: int = 1, paths: int = 1, columns: int = 1
) -> Work:
    """Make room for the most ``branches`` that a language has, and ``paths`` that a word has."""
    candidates = paths * width
    return Work(
        group_counts=aligned((chains, width), np.int32),
        group_prior=aligned((chains, width), np.float32),
        language_counts=aligned((chains, width), np.int32),
        language_prior=aligned((chains,), np.float32),
        tilt=aligned((chains, width), np.float32),
        response=aligned((chains,), RESPONSE),
        target=aligned((chains,), TARGET),
        totals=aligned((chains, columns), np.float64),
        coefficients=aligned((chains, branches, width), np.float32),
        coefficient_sums=aligned((chains, branches), np.float64),
        trunks=aligned((chains, branches, width), np.float32),
        word_prior=aligned((chains,), np.float32),
        weights=aligned((chains, candidates), np.float32),
        lane_bounds=aligned((chains, 2 * BLOCK), np.float32),
        queue=aligned((chains, QUEUE), np.uint32),
        queued=aligned((chains,), np.int64),
        point=aligned((chains,), np.float32),
        block_slots=aligned((chains, candidates // BLOCK), np.uint32),
        block_paths=aligned((chains, candidates // BLOCK), np.uint32),
        choice=aligned((chains,), CHOICE),
    )


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def work_on_stack(_: Any, chains: Any, width: Any, branches: Any, paths: Any) -> Any:
    """Return `empty_work` of constants on the stack, where no array needs a register."""
    work = empty_work(*(each.literal_value for each in (chains, width, branches, paths)))

    def emit(context: Any, builder: Any, signature: Any, _: Any) -> Any:
        arrays = [_zeros_on_stack(context, builder, array) for array in work]
        return context.make_tuple(builder, signature.return_type, arrays)

    return typeof(work)(chains, width, branches, paths), emit


def _zeros_on_stack(context: Any, builder: Any, array: Array) -> Any:
    def constants(*numbers: int) -> list[Any]:
        return [context.get_constant(types.intp, number) for number in numbers]

    # Not as an array type, which Numba would clear by a store that LLVM takes apart byte by byte.
    memory = cgutils.alloca_once(builder, ir.IntType(8), size=array.nbytes)
    memory.align = CACHE_LINE
    cgutils.memset(builder, memory, *constants(array.nbytes), 0)
    zeros = context.make_array(typeof(array))(context, builder)
    context.populate_array(
        zeros,
        data=builder.bitcast(memory, zeros.data.type),
        shape=constants(*array.shape),
        strides=constants(*array.strides),
        itemsize=array.itemsize,
        meminfo=None,
    )
    return zeros._getvalue()
