"""Build the kernels' counts from assignments, and read them out as sparse rows."""

from numba.cpython.unsafe.numbers import trailing_zeros

from crosstopic.inference.kernels.compiling import Array, kernel
from crosstopic.inference.kernels.vectors import BLOCK, load, nonzero_lanes
from crosstopic.inference.samplers.collapsed.kernels.arrays import Flags, State, Tree
from crosstopic.inference.samplers.collapsed.kernels.sparse import enlist
from crosstopic.inference.samplers.collapsed.kernels.words import count_in_table
from crosstopic.inference.structure.schedule import Text


@kernel
def count_words(flags: Flags, text: Text, tree: Tree, state: State, chain: int) -> None:
    """Enter every token into a chain's empty table and lists."""
    for document in range(len(text.document_languages)):
        language = text.document_languages[document]
        for token in range(text.document_tokens[document], text.document_tokens[document + 1]):
            topic = state.topics[chain, token]
            path = text.words[token] if flags.flat else state.paths[chain, token]
            count_in_table(flags, tree, state, chain, language, path, topic, 1)
            if flags.sparse:
                enlist(flags, tree, state, chain, path, topic)


@kernel
def read_words(
    table: Array,
    key_lists: Array,
    list_topics: Array,
    list_counts: Array,
    offsets: Array,
    topics: Array,
    counts: Array,
) -> None:
    """Write the non-zero counts of every row, in compressed sparse row form."""
    filled = 0
    for row in range(len(table)):
        for block in range(0, table.shape[1], BLOCK):
            lanes = nonzero_lanes(load(table, (row, block), BLOCK))
            while lanes:
                topic = block + trailing_zeros(lanes)
                topics[filled], counts[filled] = topic, table[row, topic]
                filled, lanes = filled + 1, lanes & (lanes - 1)
        offsets[row + 1] = filled
    for key in range(len(key_lists)):
        slot = int(key_lists[key])
        while list_counts[slot]:
            topics[filled], counts[filled] = list_topics[slot], list_counts[slot]
            filled, slot = filled + 1, slot + 1
        offsets[len(table) + key + 1] = filled
