"""The saved form of a chain's sums and draws."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.inference.storage.archive import Arrays
from crosstopic.inference.structure.checks import check_indices, check_values, require, whole_number
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Values
from crosstopic.inference.structure.sums import Block, Draw, Sums, compact

_PARTS = ("data", "indices", "indptr")


def describe_sums(sums: Sums) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the JSON and the arrays. The draws are stacked, and values are numbered by name."""
    arrays: dict[str, Any] = {}
    for number, block in enumerate(sums.blocks):
        for name, table in block.tables.items():
            arrays |= {f"blocks/{number}/{name}/{part}": getattr(table, part) for part in _PARTS}
        for at, name in enumerate(sorted(block.values)):
            arrays[f"blocks/{number}/values/{at}"] = np.asarray(block.values[name])
    if sums.draws:
        arrays["draws/topics"] = [draw.topics for draw in sums.draws]
        arrays["draws/senses"] = [draw.senses for draw in sums.draws]
        for at, name in enumerate(sorted(sums.draws[0].values)):
            arrays[f"draws/values/{at}"] = np.stack([draw.values[name] for draw in sums.draws])
    blocks = [[block.last, block.size] for block in sums.blocks]
    return {"blocks": blocks, "draws": [draw.sweep for draw in sums.draws]}, arrays


def restore_sums(about: Mapping[str, Any], arrays: Arrays, layout: Layout, like: Values) -> Sums:
    """Undo `describe_sums`, checking every index. ``like`` are the chain's last values."""
    blocks = tuple(
        Block(
            whole_number("a sweep", last, 1),
            whole_number("the size of a sum", size, 1),
            _tables(f"blocks/{number}", size, arrays, layout),
            {name: arrays[f"blocks/{number}/values/{at}"] for at, name in enumerate(sorted(like))},
        )
        for number, (last, size) in enumerate(about["blocks"])
    )
    for name in ("topics", "senses", *(f"values/{at}" for at in range(len(like)))):
        if about["draws"]:
            require(arrays[f"draws/{name}"].shape[:1] == (len(about["draws"]),), "kept draws")
    draws = tuple(
        Draw(
            whole_number("a sweep", sweep, 1),
            arrays["draws/topics"][number],
            arrays["draws/senses"][number],
            {
                name: arrays[f"draws/values/{at}"][number, ...]
                for at, name in enumerate(sorted(like))
            },
        )
        for number, sweep in enumerate(about["draws"])
    )
    forest, words = layout.structure.forest, layout.tokens.words
    senses = np.diff(forest.word_paths)[words[: 0 if forest.is_flat else None]]
    for draw in draws:
        check_indices(draw.topics, len(words), layout.num_topics, "topics of a kept draw")
        check_indices(draw.senses, len(senses), len(forest.path_words), "paths of a kept draw")
        require(draw.senses < senses, "paths of a kept draw")
    for values in [each.values for each in blocks] + [each.values for each in draws]:
        check_values(layout.structure, values)
    return Sums(blocks, draws)


def _tables(folder: str, size: int, arrays: Arrays, layout: Layout) -> dict[str, Any]:
    forest, tables = layout.structure.forest, {}
    heights = {"documents": len(layout.structure.groups), "words": int(forest.word_offsets[-1])}
    heights |= {} if forest.is_flat else {"rows": layout.num_rows}
    for name, height in heights.items():
        counts, topics, offsets = (arrays[f"{folder}/{name}/{part}"] for part in _PARTS)
        check_indices(counts, len(topics), size * len(layout.tokens.words) + 1, "sums")
        check_indices(topics, len(counts), layout.num_topics, "sums")
        check_indices(offsets, height + 1, len(counts) + 1, "sums")
        require(offsets[0] == 0 and offsets[-1] == len(counts), "sums")
        require(offsets[1:] >= offsets[:-1], "sums")
        tables[name] = compact(
            sparse.csr_array((counts, topics, offsets), (height, layout.num_topics))
        )
    return tables
