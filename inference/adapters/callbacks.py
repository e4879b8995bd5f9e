"""Carry chains between JAX and the compiled sweeps.

JAX narrows 64-bit numbers unless a flag is set, and that flag does not reach its callbacks. So each
of them travels as a pair of 32-bit words.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from crosstopic.inference.structure.run import Chain


class PackedChain(NamedTuple):
    """A `Chain` as arrays that JAX leaves as they are."""

    topics: Any  # (token,) uint16
    paths: Any  # (token,) uint32; empty in a flat forest
    values: Mapping[str, Any]  # each (..., 2) uint32: the bits of a float64


def pack(chain: Chain) -> PackedChain:
    """Return a chain without its generator, which each step seeds anew from a JAX key."""
    values = {name: to_words(value) for name, value in chain.values.items()}
    return PackedChain(chain.topics, chain.paths, values)


def unpack(packed: PackedChain, seed: Any) -> Chain:
    """Return the chain whose generator starts at the two words of ``seed``."""
    values = {name: from_words(words, np.float64) for name, words in packed.values.items()}
    generator = int(from_words(seed, np.uint64))
    return Chain(np.array(packed.topics), np.array(packed.paths), generator, values)


def to_words(value: Any) -> Any:
    """Return the (..., 2) words of float64 values, on the host."""
    return np.array(value, np.float64)[..., None].view(np.uint32)


def from_words(words: Any, dtype: Any) -> Any:
    """Return the 64-bit numbers of (..., 2) words, on the host."""
    return np.array(words, np.uint32, order="C").view(dtype)[..., 0]


def seed_words(rng_key: Any) -> Any:
    """Draw the two words that seed a chain's generator."""
    return jax.random.bits(rng_key, (2,), jnp.uint32)


def on_host(
    function: Callable[[Sequence[Any]], Sequence[Any]], shapes: Any, *arguments: Any
) -> Any:
    """Call a function from JAX code, once for all the chains that ``vmap`` has put side by side.

    ``function`` maps a list with each chain's ``arguments`` to a list of their results, and each
    looks like ``shapes``. The first argument is the chain's `seed_words`.
    """

    def call(*batched: Any) -> Any:
        batched = jax.tree.map(np.asarray, batched)
        batch = batched[0].shape[:-1]
        results = function(split_chains(batched, batch))
        return jax.tree.map(
            lambda like, *each: np.array(each, like.dtype).reshape(batch + like.shape),
            shapes,
            *results,
        )

    return jax.pure_callback(call, shapes, *arguments, vmap_method="broadcast_all")


def split_chains(tree: Any, batch: tuple[int, ...]) -> list[Any]:
    """Split arrays whose leading axes are ``batch`` into one tree for each chain."""
    leaves, structure = jax.tree.flatten(tree)
    return [
        jax.tree.unflatten(structure, [leaf[at] for leaf in leaves]) for at in np.ndindex(batch)
    ]
