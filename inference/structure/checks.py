"""Check a structure and its chains. Compiled code trusts every index, so nothing may skip this."""

from pathlib import Path
from typing import Any

import numpy as np
import psutil

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.structure.factor import LEVELS, Role
from crosstopic.inference.structure.history import RESERVED_NAMES
from crosstopic.inference.structure.model import Structure, Values
from crosstopic.models.internal import (
    check_num_topics,
    positive_array,
    token_words,
)

MAX_TOKENS = 2**31 - 1024
"""Counts and positions are 32-bit integers."""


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


def require(condition: Any, what: str) -> None:
    """Raise an error that names what is inconsistent, unless the condition holds everywhere."""
    if not np.all(condition):
        raise CrosstopicError(f"inconsistent {what}")


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    """Return an option that must be a whole number from ``least`` to ``most``."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise CrosstopicError(f"{name} must be a whole number from {least} up, not {value!r}")
    if most is not None and value > most:
        raise CrosstopicError(f"{name} must be at most {most:,}")
    return int(value)


def check_indices(values: Any, size: int, limit: int, what: str) -> None:
    """Require ``size`` whole numbers below ``limit``."""
    require(values.dtype.kind in "iu" and values.shape == (size,), what)
    require(size == 0 or (values.min() >= 0 and values.max() < limit), what)


def check_structure(structure: Structure, corpus: Corpus) -> None:
    """Refuse a structure that does not fit its corpus, or that the sweeps cannot run."""
    check_num_topics(structure.num_topics)
    if not 0 < corpus.num_tokens <= MAX_TOKENS:
        raise CrosstopicError(f"a corpus needs 1 to {MAX_TOKENS:,} tokens, not {corpus.num_tokens}")
    check_indices(structure.groups, len(corpus), len(corpus), "link groups")
    levels = [factor.level for factor in structure.factors]
    require(levels[:2] == list(LEVELS[:2]) and set(levels[2:]) <= set(LEVELS[2:]), "factors")
    require(len({factor.kind for factor in structure.factors}) == len(levels), "factors")
    structure.words.check(structure, corpus)  # the shapes of its parameters rest on it
    require(set(structure.owners) == set(structure.roles), "parameters")
    names = sorted([*structure.fixed, *structure.sampled])
    require(names == sorted(set(structure.roles.values())), "parameters")
    for role, name in structure.roles.items():
        check = _check_sampled if name in structure.sampled else _check_fixed
        check(structure, name, structure.owners[role][1])
    for factor in structure.factors[:0:-1]:  # the prior last, since it may ask about the others
        factor.check(structure, corpus)


def check_chain(structure: Structure, corpus: Corpus, topics: Any, paths: Any) -> None:
    """Refuse assignments that do not fit a structure."""
    check_indices(topics, corpus.num_tokens, structure.num_topics, "topic assignments")
    forest = structure.forest
    size = 0 if forest.is_flat else corpus.num_tokens
    check_indices(paths, size, len(forest.path_words), "path assignments")
    require(forest.is_flat or forest.path_words[paths] == token_words(corpus), "path assignments")


def checked_pairs(pairs: Any, structure: Structure) -> Any:
    """Return (pair, 2) words, numbered through all languages, or refuse them."""
    require(pairs.ndim == 2 and pairs.shape[1] == 2, "word pairs")
    check_indices(pairs.ravel(), pairs.size, structure.forest.word_offsets[-1], "word pairs")
    return pairs.astype(np.int64)


def check_values(structure: Structure, values: Values) -> None:
    """Refuse a chain's sampled values unless they fit their priors."""
    require(set(values) == set(structure.sampled), "sampled parameters")
    for name, prior in structure.sampled.items():
        require(values[name].dtype == np.float64 and values[name].shape == prior.shape, name)
        require(np.isfinite(values[name]) & ((values[name] > 0) | (prior.family == "Normal")), name)


def _check_fixed(structure: Structure, name: str, role: Role) -> None:
    value = structure.fixed[name]
    require(value.dtype == np.float64, name)
    if role.positive:
        positive_array(name, value)
        sizes = zip(value.shape[::-1], role.shape[::-1], strict=False)
        require(value.ndim <= len(role.shape) and all(n in (1, full) for n, full in sizes), name)
    elif np.isfinite(value).all():
        require(value.shape == role.shape, name)
    else:
        raise CrosstopicError(f"{name} must hold finite numbers")


def _check_sampled(structure: Structure, name: str, role: Role) -> None:
    prior = structure.sampled[name]
    if prior.family not in role.families:
        raise CrosstopicError(
            f"site '{name}' has a {prior.family} prior, but the sampler knows only "
            f"{', '.join(role.families)}"
        )
    require([each.shape == prior.shape for each in prior.parameters.values()], f"prior of {name}")
    if prior.shape not in role.sampled_shapes:
        wanted = " or ".join(
            f"the shape {each}" if each else "one value" for each in role.sampled_shapes
        )
        raise CrosstopicError(f"site '{name}' has the shape {prior.shape}; sample {wanted} instead")
    if not role.sliced and len(roles := structure.roles_of(name)) > 1:
        raise CrosstopicError(
            f"site '{name}' serves as {' and as '.join(roles)}; give each its own"
        )
    if name in (*RESERVED_NAMES, *structure.axis_labels()):
        raise CrosstopicError(f"site '{name}' has a name that the trace uses; rename it")
