"""Check a structure and its chains. Compiled code trusts every index, so nothing may skip this."""

from typing import Any

import numpy as np

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.structure.history import RESERVED_NAMES
from crosstopic.inference.structure.model import Structure, Values
from crosstopic.models import Forest
from crosstopic.models.internal import (
    POSITIVE_FAMILIES,
    check_num_topics,
    positive_array,
    token_words,
    word_offsets,
)

MAX_TOKENS = 2**31 - 1024
"""Counts and positions are 32-bit integers."""

_FAMILIES = {"eta": ("Normal",), "sigma2": ("InverseGamma",)}


def families_for(role: str) -> tuple[str, ...]:
    """Return the distributions that the sampler can update a parameter under."""
    return _FAMILIES.get(role, POSITIVE_FAMILIES)


def require(condition: Any, what: str) -> None:
    """Raise an error that names what is inconsistent, unless the condition holds everywhere."""
    if not np.all(condition):
        raise CrosstopicError(f"inconsistent {what}")


def whole_number(name: str, value: Any, least: int) -> int:
    """Return an option that must be a whole number of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise CrosstopicError(f"{name} must be a whole number from {least} up, not {value!r}")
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
    _check_forest(structure.forest, corpus)
    _check_parameters(structure, corpus)
    if (response := structure.response) is not None:
        values = response.values
        require(values.dtype == np.float64 and values.shape == (len(corpus),), "responses")
        require(np.isfinite([response.mean, response.deviation]), "response scale")
        require(~np.isinf(values), "responses")
    if structure.soft_links is not None:
        _check_soft_links(structure, corpus)


def check_chain(structure: Structure, corpus: Corpus, topics: Any, paths: Any) -> None:
    """Refuse assignments that do not fit a structure."""
    check_indices(topics, corpus.num_tokens, structure.num_topics, "topic assignments")
    forest = structure.forest
    size = 0 if forest.is_flat else corpus.num_tokens
    check_indices(paths, size, len(forest.path_words), "path assignments")
    require(forest.is_flat or forest.path_words[paths] == token_words(corpus), "path assignments")


def check_values(structure: Structure, values: Values) -> None:
    """Refuse a chain's sampled values unless they fit their priors."""
    require(set(values) == set(structure.sampled), "sampled parameters")
    for name, prior in structure.sampled.items():
        require(values[name].dtype == np.float64 and values[name].shape == prior.shape, name)
        require(np.isfinite(values[name]) & ((values[name] > 0) | (prior.family == "Normal")), name)


def _check_offsets(offsets: Any, total: int, what: str) -> None:
    check_indices(offsets, len(offsets), total + 1, what)
    require(len(offsets) > 1 and offsets[0] == 0 and offsets[-1] == total, what)
    require(offsets[1:] > offsets[:-1], what)


def _check_forest(forest: Forest, corpus: Corpus) -> None:
    require(forest.languages == corpus.languages, "languages of the forest and the corpus")
    require(np.array_equal(forest.word_offsets, word_offsets(corpus)), "vocabulary of the forest")
    num_edges, num_languages = len(forest.edge_nodes), len(forest.languages)
    check_indices(forest.word_offsets, num_languages + 1, MAX_TOKENS, "vocabulary of the forest")
    check_indices(forest.edge_nodes, num_edges, num_edges + num_languages, "nodes of the forest")
    check_indices(forest.edge_depths, num_edges, num_edges, "depths of the forest")
    check_indices(forest.step_edges, len(forest.step_edges), num_edges, "edges of the forest")
    require(forest.edge_nodes[1:] >= forest.edge_nodes[:-1], "nodes of the forest")
    require(forest.edge_emits.dtype == bool and forest.edge_emits.shape == (num_edges,), "forest")
    require(forest.edge_weights.shape == (num_edges,), "weights of the forest")
    positive_array("a weight of the forest", forest.edge_weights)
    _check_offsets(forest.path_steps, len(forest.step_edges), "paths of the forest")
    _check_offsets(forest.word_paths, len(forest.path_steps) - 1, "paths of the forest")
    require(len(forest.word_paths) == forest.word_offsets[-1] + 1, "words of the forest")
    firsts = forest.path_steps[:-1]
    trunks = forest.step_edges[firsts]
    require(forest.edge_nodes[trunks] == forest.path_languages, "roots of the forest")
    if forest.is_flat:
        require(np.array_equal(trunks, np.arange(num_edges)), "edges of the forest")
        return
    require(np.diff(forest.path_steps) >= 2, "paths of the forest")
    keys = forest.step_edges[firsts + 1]
    require(not np.isin(keys, np.delete(forest.step_edges, firsts + 1)).any(), "keys of the forest")
    hubs = np.zeros(num_edges, np.int64)
    hubs[trunks] = forest.edge_nodes[keys]
    require(hubs[trunks] == forest.edge_nodes[keys], "branches of the forest")


def _check_parameters(structure: Structure, corpus: Corpus) -> None:
    num_topics = structure.num_topics
    shapes: dict[str, tuple[int, ...]] = {"alpha": (num_topics,)}
    if structure.forest.is_flat:
        sizes = {lang: len(words) for lang, words in corpus.vocabulary.items() if words}
        shapes |= {f"beta_{lang}": (num_topics, size) for lang, size in sizes.items()}
    else:
        shapes |= {"beta": (), "emission": (), "growth": ()}
    if "chi" in structure.roles:
        shapes["chi"] = ()
    if structure.response is not None:
        shapes |= {"eta": (num_topics,), "sigma2": ()}
    require(set(shapes) == set(structure.roles), "parameters")
    require(
        sorted([*structure.fixed, *structure.sampled]) == sorted(set(structure.roles.values())),
        "parameters",
    )
    for role, name in structure.roles.items():
        if name in structure.sampled:
            _check_sampled(structure, role, name)
            shape = structure.sampled[name].shape
        else:
            value = structure.fixed[name]
            require(value.dtype == np.float64, name)
            if role != "eta":
                positive_array(name, value)
            elif not np.isfinite(value).all():
                raise CrosstopicError(f"{name} must hold finite numbers")
            shape = value.shape
        full = shapes[role]
        fits = all(size in (1, whole) for size, whole in zip(shape[::-1], full[::-1], strict=False))
        require(len(shape) <= len(full) and fits and (role != "eta" or shape == full), name)


def _check_sampled(structure: Structure, role: str, name: str) -> None:
    prior = structure.sampled[name]
    require(prior.family in families_for(role), f"prior of {name}")
    require([each.shape == prior.shape for each in prior.parameters.values()], f"prior of {name}")
    if prior.shape and (role not in ("alpha", "eta") or prior.shape != (structure.num_topics,)):
        raise CrosstopicError(
            f"site '{name}' has the shape {prior.shape}; sample one value instead"
        )
    if role in _FAMILIES and len(structure.roles_of(name)) > 1:
        raise CrosstopicError(f"site '{name}' serves as {role} and as a prior; give each its own")
    if name in RESERVED_NAMES:
        raise CrosstopicError(f"site '{name}' has a name that the trace uses; rename it")


def _check_soft_links(structure: Structure, corpus: Corpus) -> None:
    links = structure.soft_links
    assert links is not None
    whole_number("source_sweeps", links.source_sweeps, 0)
    require(np.array_equal(structure.groups, np.arange(len(corpus))), "groups of soft links")
    require(links.weights.shape == (len(corpus), len(corpus)), "soft links")
    require(np.diff(links.weights.indptr) >= 0, "soft links")
    links.weights.check_format(full_check=True)
    is_source = corpus.document_languages == links.source
    entries = links.weights.tocoo()
    require(is_source.any(), "source language")
    require(is_source[entries.col] & ~is_source[entries.row], "soft links")
    require((entries.data >= 0) & (entries.data <= 1 + 1e-9), "soft links")
    for name in structure.sampled:
        stages = set()
        for role in structure.roles_of(name):
            if role in ("eta", "sigma2") and structure.response is not None:
                stages |= set(is_source[~np.isnan(structure.response.values)].tolist())
            elif role.startswith("beta_"):
                stages.add(role == f"beta_{corpus.languages[links.source]}")
            else:
                stages |= {True, False}
        if len(stages) > 1:
            raise CrosstopicError(
                f"site '{name}' is sampled and is shared by both stages of soft links, which are "
                "fitted one after the other; fix its value (beta may be sampled by language)"
            )
