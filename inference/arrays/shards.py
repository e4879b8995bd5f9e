"""A chain whose later sweeps lie in shards, and how those are joined again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crosstopic.corpus.internal import paged, release
from crosstopic.inference.arrays.chain import Block, Chain, Draw, compact, num_draws
from crosstopic.models.internal import Indices


class ChainShard(NamedTuple):
    """Some documents' share of a chain, in their own order, with the sums since they were dealt."""

    tokens: Indices  # the corpus's token at each position
    documents: Indices  # the corpus's document at each position
    chain: Chain


def joined(earlier: Chain, shards: Sequence[ChainShard], num_documents: int) -> Chain:
    """Return the chain that the shards of an ``earlier`` one have become, an array at a time."""

    def placed(whole: Indices, parts: Sequence[Indices]) -> Indices:
        for shard, part in zip(shards, parts, strict=True):
            for some in paged(part, shard.tokens):
                whole[shard.tokens[some]] = part[some]
        return whole

    def stacked(parts: Sequence[Indices], size: int) -> Indices:
        return placed(np.zeros(size, np.result_type(*parts)), parts)

    chains, sums = [shard.chain for shard in shards], earlier.sums
    for blocks in zip(*(chain.sums.blocks for chain in chains), strict=True):
        sums = sums.with_block(_joined_block(blocks, shards, num_documents))
    for draws in zip(*(chain.sums.draws for chain in chains), strict=True):
        topics = stacked([draw.topics for draw in draws], len(earlier.topics))
        senses = stacked([draw.senses for draw in draws], len(earlier.paths))
        draw = Draw(draws[0].sweep, topics, senses, draws[0].values)
        sums = sums.with_draw(draw, num_draws(len(topics)))
    topics = placed(earlier.topics.copy(), [chain.topics for chain in chains])
    paths = placed(earlier.paths.copy(), [chain.paths for chain in chains])
    return replace(chains[0], topics=topics, paths=paths, sums=sums)


def _joined_block(
    blocks: Sequence[Block], shards: Sequence[ChainShard], num_documents: int
) -> Block:
    """Put the documents' rows in their places, and add up the other tables."""
    tables = {}
    for name in blocks[0].tables:
        parts = [block.tables[name] for block in blocks]
        if name == "documents":
            own = np.concatenate([shard.documents for shard in shards])
            rows = np.full(num_documents, len(own))  # an empty document gets an empty row
            rows[own] = np.arange(len(own))
            empty = sparse.csr_array((1, parts[0].shape[1]), dtype=np.int32)
            table = sparse.vstack([*parts, empty], format="csr")
            for part in parts:
                release(part.data), release(part.indices)
            table = table[rows]
        else:
            table = reduce(add, (part.astype(np.int64) for part in parts))
        tables[name] = compact(table)
    return replace(blocks[0], tables=tables)
