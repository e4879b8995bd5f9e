"""What a saved fit of the present format version holds. docs/formats.md describes it."""

import tokenize
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import StrPath, release, set_aside
from crosstopic.inference.arrays.chain import (
    Block,
    Chain,
    Draw,
    Sums,
    compact,
    narrowed,
    set_table_aside,
)
from crosstopic.inference.arrays.checks import check_indices, checked_pairs, require
from crosstopic.inference.arrays.history import History
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.priors import Priors, Values
from crosstopic.inference.arrays.schedule import Tokens
from crosstopic.inference.factors.factor import KINDS
from crosstopic.inference.options import KEEPABLE, SavedOptions, whole_number
from crosstopic.inference.state import UNRECORDED, FitState
from crosstopic.inference.steps import Step
from crosstopic.inference.storage.archive import Arrays, read_arrays, read_manifest, write_archive
from crosstopic.inference.storage.migrations import MIGRATIONS
from crosstopic.inference.structure import Structure
from crosstopic.models.internal import FAMILIES, Hyperprior

FORMAT, VERSION = "crosstopic fit", 3
DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)

_PARTS = ("data", "indices", "indptr")
_ENTRIES = ("data", "row", "col")


def write_fit(state: FitState, path: StrPath, like: Path | None = None) -> None:
    """Save a fit atomically, with the permissions of the file that it replaces or of ``like``."""
    corpus, corpus_arrays = state.corpus._to_state()
    structure, arrays = _describe_structure(state.structure)
    arrays |= _into("corpus", corpus_arrays)
    chains, chain_arrays = describe_chains(state.chains, list(state.structure.priors.sampled))
    progress, trace_arrays = describe_progress(state)
    arrays |= chain_arrays | trace_arrays
    arrays["held_pairs"] = state.held_pairs
    if len(state.untied):
        arrays["untied"] = state.untied
    if state.similarity is not None:
        arrays["similarity"] = state.similarity
    if (earlier := state.earlier_counts) is not None:
        arrays |= _into("earlier", {name: getattr(earlier, name) for name in _ENTRIES})
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "model": state.model_name,
        **progress,
        "planned_sweeps": state.planned_sweeps,
        "start": state.start,
        **vars(state.options),
        **chains,
        "software": state.software,
        "topic_names": list(state.topic_names.items()),
        "named_chain": state.named_chain,
        "reference_chain": state.reference_chain,
        "updates": state.updates,
        "earlier_words": None if earlier is None else int(earlier.shape[0]),
        "merges": state.merges,
        "steps": [vars(step) for step in state.steps],
        "structure": structure,
        "corpus": corpus,
    }
    write_archive(path, manifest, arrays, like)


def describe_chains(
    chains: Sequence[Chain], sampled: Sequence[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the JSON and the arrays of some chains, given the sampled parameters' names."""
    sums, arrays = [], dict[str, Any]()
    for number, chain in enumerate(chains):
        about, own = _describe_sums(chain.sums)
        sums.append(about)
        own |= {"topics": chain.topics, "paths": chain.paths}
        own |= {f"values/{at}": np.asarray(chain.values[name]) for at, name in enumerate(sampled)}
        arrays |= _into(f"chains/{number}", own)
    manifest = {
        "attempts": [dict(chain.attempts) for chain in chains],
        "generators": [chain.generator for chain in chains],
        "sums": sums,
    }
    return manifest, arrays


def describe_progress(state: FitState) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the JSON and the arrays of the number of sweeps, and of their trace."""
    variables = state.history.variables
    arrays = {f"trace/{at}": values for at, values in enumerate(variables.values())}
    manifest = {"num_sweeps": state.num_sweeps, "trace": list(variables)}
    return manifest, {"trace/draws": state.history.draws, **arrays}


def read_fit(path: StrPath, tokenizer: Any, stem: Any, *, only_topics: bool = False) -> FitState:
    """Load a fit, checking every index. ``only_topics`` leaves out draws that those do not need."""
    if not Path(path).is_file():
        cause = "this is a folder, not a saved fit" if Path(path).is_dir() else "no such file"
        raise CrosstopicError(f"{path}: {cause}")
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = read_manifest(archive)
            require(manifest["format"] == FORMAT, "name of the format")
            version = whole_number("the format version", manifest["version"], 1)
            if version <= VERSION:
                unread = _drop_draws(manifest) if only_topics and version == VERSION else ()
                arrays = read_arrays(archive, unread)
                for earlier in range(version, VERSION):
                    MIGRATIONS[earlier](manifest, arrays)
                if not (unknown := set(manifest["structure"]["factors"]) - set(KINDS)):
                    state = _restore_fit(manifest, arrays, tokenizer, stem)
                    for values in arrays.values():  # the checks have read them all
                        release(values)
                    return state
    except PermissionError as error:
        raise CrosstopicError(f"{path}: {error.strerror}") from error
    except DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise CrosstopicError(f"{path}: not a saved fit, or a damaged one: {cause}") from error
    if version <= VERSION:
        raise CrosstopicError(
            f"{path}: its model has the factor {min(unknown)!r}, which is not crosstopic's own; "
            "import the module that defines it first"
        )
    raise CrosstopicError(
        f"{path}: saved by a newer crosstopic, in format version {version}; this one reads up to "
        f"version {VERSION}, so upgrade it"
    )


def _drop_draws(manifest: Any) -> tuple[str, ...]:
    """Unlist the kept draws, which are most of a file, and return their folders."""
    if {"response", "labels"} & set(manifest["structure"]["factors"]):  # η's intervals need them
        return ()
    for sums in manifest["sums"]:
        sums["draws"] = []
    return tuple(f"chains/{number}/draws/" for number in range(len(manifest["sums"])))


def _into(folder: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    return {f"{folder}/{name}": values for name, values in arrays.items()}


def _out_of(folder: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    start = f"{folder}/"
    return {
        name.removeprefix(start): each for name, each in arrays.items() if name.startswith(start)
    }


def _describe_structure(structure: Structure) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    arrays: dict[str, NDArray[Any]] = {"groups": structure.groups}
    arrays |= {f"fixed/{at}": value for at, value in enumerate(structure.priors.fixed.values())}
    for position, prior in enumerate(structure.priors.sampled.values()):
        arrays |= _into(f"sampled/{position}", prior.parameters)
    factors = {}
    for factor in structure.factors:
        factors[factor.kind], own = factor.saved()
        arrays |= _into(f"factors/{factor.kind}", own)
    description = {
        "num_topics": int(structure.num_topics),
        "factors": factors,
        "roles": dict(structure.priors.roles),
        "fixed": list(structure.priors.fixed),
        "sampled": [[name, prior.family] for name, prior in structure.priors.sampled.items()],
    }
    return description, arrays


def _restore_structure(description: Any, arrays: Arrays, corpus: Corpus) -> Structure:
    factors = tuple(
        KINDS[kind].restored(settings, _out_of(f"factors/{kind}", arrays), corpus)
        for kind, settings in description["factors"].items()
    )
    fixed = {name: arrays[f"fixed/{at}"] for at, name in enumerate(description["fixed"])}
    sampled = {
        name: Hyperprior(
            family, {each: arrays[f"sampled/{at}/{each}"] for each in FAMILIES[family]}
        )
        for at, (name, family) in enumerate(description["sampled"])
    }
    priors, tokens = Priors(dict(description["roles"]), fixed, sampled), Tokens.of(corpus)
    structure = Structure(description["num_topics"], arrays["groups"], factors, priors, tokens)
    structure.check(corpus)
    return structure


def restore_chain(number: int, manifest: Any, arrays: Arrays, structure: Structure) -> Chain:
    """Undo `describe_chains` for one of them, checking every index."""
    own = _out_of(f"chains/{number}", arrays)
    values = {name: own[f"values/{at}"] for at, name in enumerate(structure.priors.sampled)}
    structure.check_chain(own["topics"], own["paths"])
    structure.priors.check_values(values)
    generator = manifest["generators"][number]
    require(whole_number("a generator", generator, 0) < 2**64, "generator")
    attempts = {
        name: (tried, taken) for name, (tried, taken) in manifest["attempts"][number].items()
    }
    for tried, accepted in attempts.values():
        whole_number("a move's tries", tried, whole_number("a move's successes", accepted, 0))
    return Chain(
        topics=own["topics"].astype(np.uint16, copy=False),
        paths=own["paths"].astype(np.uint32, copy=False),
        generator=generator,
        values=values,
        sums=_restore_sums(manifest["sums"][number], own, structure.layout, values),
        attempts=attempts,
    )


def restore_history(
    manifest: Any, arrays: Arrays, structure: Structure, num_chains: int
) -> History:
    """Return the trace of `describe_progress`."""
    draws, sampled = arrays["trace/draws"], structure.priors.sampled
    variables = {str(name): arrays[f"trace/{at}"] for at, name in enumerate(manifest["trace"])}
    require(draws.ndim == 1 and "log_joint" in variables, "trace")
    check_indices(draws, len(draws), manifest["num_sweeps"] + 1, "trace")
    for name, values in variables.items():
        rest = sampled[name].shape if name in sampled else values.shape[2:]
        rest = structure.tokens.words.shape if name in KEEPABLE else rest
        require(values.shape == (num_chains, len(draws), *rest), "trace")
    return History(draws, variables)


def _restore_earlier(num_words: int | None, arrays: Arrays, structure: Structure) -> Any:
    if num_words is None:
        return None
    counts, words, topics = (arrays[f"earlier/{name}"] for name in _ENTRIES)
    require(num_words in structure.forest.word_offsets and (counts >= 0).all(), "earlier topics")
    return sparse.coo_array((counts, (words, topics)), (num_words, structure.num_topics))


def _restore_fit(manifest: Any, arrays: Arrays, tokenizer: Any, stem: Any) -> FitState:
    own = _out_of("corpus", arrays)
    corpus = Corpus._from_state(manifest["corpus"], own, tokenizer=tokenizer, stem=stem)
    untied = arrays.get("untied", np.zeros(0, np.int64))
    check_indices(untied, len(untied), len(corpus), "documents that were held back")
    as_fitted = corpus._without_links(np.isin(np.arange(len(corpus)), untied))
    structure = _restore_structure(manifest["structure"], arrays, as_fitted)
    numbers = range(len(manifest["generators"]))
    require(0 < len(numbers) == len(manifest["sums"]) == len(manifest["attempts"]), "chains")
    require([each["draws"] == manifest["sums"][0]["draws"] for each in manifest["sums"]], "sums")
    names = {topic: str(name) for topic, name in manifest["topic_names"]}
    require(set(names) <= set(range(structure.num_topics)), "names of topics")
    require(manifest["named_chain"] in (None, *numbers), "names of topics")
    require(manifest["reference_chain"] in (None, *numbers), "numbers of topics")
    require(isinstance(manifest["moves"], list), "moves")
    if (similarity := arrays.get("similarity")) is not None:
        require(similarity.shape == (len(numbers), structure.num_topics), "similarity of chains")
        require(similarity[manifest["reference_chain"]] == 1, "similarity of chains")
    return FitState(
        model_name=str(manifest["model"]),
        corpus=corpus,
        structure=structure,
        options=SavedOptions.among(manifest),
        start=str(manifest["start"]),
        planned_sweeps=whole_number("planned_sweeps", manifest["planned_sweeps"], 0),
        num_sweeps=whole_number("num_sweeps", manifest["num_sweeps"], 0),
        chains=tuple(restore_chain(number, manifest, arrays, structure) for number in numbers),
        history=restore_history(manifest, arrays, structure, len(numbers)),
        topic_names=names,
        named_chain=manifest["named_chain"],
        reference_chain=manifest["reference_chain"],
        held_pairs=checked_pairs(arrays["held_pairs"], structure.forest.word_offsets[-1]),
        untied=untied,
        software=tuple(map(str, manifest.get("software", [UNRECORDED]))),
        updates=tuple(map(str, manifest.get("updates", ()))),
        earlier_counts=_restore_earlier(manifest.get("earlier_words"), arrays, structure),
        merges=tuple(map(str, manifest.get("merges", ()))),
        similarity=similarity,
        steps=tuple(map(Step.restored, manifest.get("steps", ()))),
    )


def _describe_sums(sums: Sums) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the JSON and the arrays. The draws are stacked, and values are numbered by name."""
    arrays: dict[str, Any] = {}
    for number, block in enumerate(sums.blocks):
        for name, table in block.tables.items():
            for part in _PARTS:
                values = narrowed(getattr(table, part))
                arrays[f"blocks/{number}/{name}/{part}"] = set_aside(values)
        for at, name in enumerate(sorted(block.values)):
            arrays[f"blocks/{number}/values/{at}"] = np.asarray(block.values[name])
    if sums.draws:
        arrays["draws/topics"] = [draw.topics for draw in sums.draws]
        arrays["draws/senses"] = [draw.senses for draw in sums.draws]
        for at, name in enumerate(sorted(sums.draws[0].values)):
            arrays[f"draws/values/{at}"] = np.stack([draw.values[name] for draw in sums.draws])
    blocks = [[block.last, block.size] for block in sums.blocks]
    return {"blocks": blocks, "draws": [draw.sweep for draw in sums.draws]}, arrays


def _restore_sums(about: Mapping[str, Any], arrays: Arrays, layout: Layout, like: Values) -> Sums:
    """Undo `_describe_sums`, checking every index. ``like`` are the chain's last values."""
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
    forest, words = layout.forest, layout.tokens.words
    senses = np.diff(forest.word_paths)[words[: 0 if forest.is_flat else None]]
    for draw in draws:
        check_indices(draw.topics, len(words), layout.num_topics, "topics of a kept draw")
        check_indices(draw.senses, len(senses), len(forest.path_words), "paths of a kept draw")
        require(draw.senses < senses, "paths of a kept draw")
    for values in [each.values for each in blocks] + [each.values for each in draws]:
        layout.priors.check_values(values)
    return Sums(blocks, draws)


def _tables(folder: str, size: int, arrays: Arrays, layout: Layout) -> dict[str, Any]:
    forest, tables = layout.forest, {}
    heights = {"documents": len(layout.groups), "words": int(forest.word_offsets[-1])}
    heights |= {} if forest.is_flat else {"rows": layout.num_rows}
    for name, height in heights.items():
        counts, topics, offsets = (arrays[f"{folder}/{name}/{part}"] for part in _PARTS)
        check_indices(counts, len(topics), size * len(layout.tokens.words) + 1, "sums")
        check_indices(topics, len(counts), layout.num_topics, "sums")
        check_indices(offsets, height + 1, len(counts) + 1, "sums")
        require(offsets[0] == 0 and offsets[-1] == len(counts), "sums")
        require(offsets[1:] >= offsets[:-1], "sums")
        table = compact(sparse.csr_array((counts, topics, offsets), (height, layout.num_topics)))
        set_table_aside(table)
        tables[name] = table
    return tables
