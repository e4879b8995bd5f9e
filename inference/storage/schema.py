"""What a saved fit of the present format version holds. docs/formats.md describes it."""

import tokenize
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import StrPath, release
from crosstopic.inference.samplers.choosing import MOVES, SAMPLERS
from crosstopic.inference.storage.archive import Arrays, read_arrays, read_manifest, write_archive
from crosstopic.inference.storage.migrations import MIGRATIONS
from crosstopic.inference.storage.sums import describe_sums, restore_sums
from crosstopic.inference.structure.checks import (
    check_chain,
    check_indices,
    check_structure,
    check_values,
    checked_pairs,
    require,
    whole_number,
)
from crosstopic.inference.structure.factor import KINDS
from crosstopic.inference.structure.history import KEEPABLE, History
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Structure, Tokens
from crosstopic.inference.structure.run import UNRECORDED, Chain, Run
from crosstopic.models.internal import FAMILIES, Hyperprior

FORMAT, VERSION = "crosstopic fit", 3
_DAMAGE = (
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


def write_run(run: Run, path: StrPath, like: Path | None = None) -> None:
    """Save a run atomically, with the permissions of the file that it replaces or of ``like``."""
    corpus, corpus_arrays = run.corpus._to_state()
    structure, arrays = _describe_structure(run.layout.structure)
    arrays |= _into("corpus", corpus_arrays)
    sums = []
    for number, chain in enumerate(run.chains):
        about, own = describe_sums(chain.sums)
        sums.append(about)
        arrays |= _into(f"chains/{number}", own)
        arrays |= {f"chains/{number}/topics": chain.topics, f"chains/{number}/paths": chain.paths}
        for position, name in enumerate(run.layout.structure.sampled):
            arrays[f"chains/{number}/values/{position}"] = np.asarray(chain.values[name])
    arrays["held_pairs"] = run.held_pairs
    if len(run.untied):
        arrays["untied"] = run.untied
    arrays["trace/draws"] = run.history.draws
    for position, values in enumerate(run.history.variables.values()):
        arrays[f"trace/{position}"] = values
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "model": run.model_name,
        "num_sweeps": run.num_sweeps,
        "planned_sweeps": run.planned_sweeps,
        "record_every": run.record_every,
        "keep": run.keep,
        "seed": run.seed,
        "start": run.start,
        "sampler": run.sampler,
        "moves": run.moves,
        "attempts": [dict(chain.attempts) for chain in run.chains],
        "generators": [chain.generator for chain in run.chains],
        "sums": sums,
        "until": run.until,
        "hold_back": run.hold_back,
        "software": run.software,
        "topic_names": list(run.topic_names.items()),
        "named_chain": run.named_chain,
        "reference_chain": run.reference_chain,
        "trace": list(run.history.variables),
        "structure": structure,
        "corpus": corpus,
    }
    write_archive(path, manifest, arrays, like)


def read_run(path: StrPath, tokenizer: Any, stem: Any) -> Run:
    """Load a run, checking every index."""
    if not Path(path).is_file():
        cause = "this is a folder, not a saved fit" if Path(path).is_dir() else "no such file"
        raise CrosstopicError(f"{path}: {cause}")
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = read_manifest(archive)
            require(manifest["format"] == FORMAT, "name of the format")
            version = whole_number("the format version", manifest["version"], 1)
            if version <= VERSION:
                arrays = read_arrays(archive)
                for earlier in range(version, VERSION):
                    MIGRATIONS[earlier](manifest, arrays)
                if not (unknown := set(manifest["structure"]["factors"]) - set(KINDS)):
                    run = _restore_run(manifest, arrays, tokenizer, stem)
                    for values in arrays.values():  # the checks have read them all
                        release(values)
                    return run
    except PermissionError as error:
        raise CrosstopicError(f"{path}: {error.strerror}") from error
    except _DAMAGE as error:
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


def _into(folder: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    return {f"{folder}/{name}": values for name, values in arrays.items()}


def _out_of(folder: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    start = f"{folder}/"
    return {
        name.removeprefix(start): each for name, each in arrays.items() if name.startswith(start)
    }


def _describe_structure(structure: Structure) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    arrays: dict[str, NDArray[Any]] = {"groups": structure.groups}
    arrays |= {f"fixed/{at}": value for at, value in enumerate(structure.fixed.values())}
    for position, prior in enumerate(structure.sampled.values()):
        arrays |= _into(f"sampled/{position}", prior.parameters)
    factors = {}
    for factor in structure.factors:
        factors[factor.kind], own = factor.saved()
        arrays |= _into(f"factors/{factor.kind}", own)
    description = {
        "num_topics": int(structure.num_topics),
        "factors": factors,
        "roles": dict(structure.roles),
        "fixed": list(structure.fixed),
        "sampled": [[name, prior.family] for name, prior in structure.sampled.items()],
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
    roles = dict(description["roles"])
    structure = Structure(
        description["num_topics"], arrays["groups"], factors, roles, fixed, sampled
    )
    check_structure(structure, corpus)
    return structure


def _restore_chain(
    number: int, generator: Any, arrays: Arrays, structure: Structure, corpus: Corpus
) -> Chain:
    topics, paths = arrays[f"chains/{number}/topics"], arrays[f"chains/{number}/paths"]
    values = {
        name: arrays[f"chains/{number}/values/{at}"] for at, name in enumerate(structure.sampled)
    }
    check_chain(structure, corpus, topics, paths)
    check_values(structure, values)
    require(whole_number("a generator", generator, 0) < 2**64, "generator")
    return Chain(
        topics.astype(np.uint16, copy=False), paths.astype(np.uint32, copy=False), generator, values
    )


def _with_attempts(chains: tuple[Chain, ...], attempts: Any) -> tuple[Chain, ...]:
    restored = []
    for chain, own in zip(chains, attempts, strict=True):
        counts = {name: (tried, accepted) for name, (tried, accepted) in own.items()}
        for tried, accepted in counts.values():
            whole_number("a move's tries", tried, whole_number("a move's successes", accepted, 0))
        restored.append(replace(chain, attempts=counts))
    return tuple(restored)


def _restore_run(manifest: Any, arrays: Arrays, tokenizer: Any, stem: Any) -> Run:
    own = _out_of("corpus", arrays)
    corpus = Corpus._from_state(manifest["corpus"], own, tokenizer=tokenizer, stem=stem)
    untied = arrays.get("untied", np.zeros(0, np.int64))
    check_indices(untied, len(untied), len(corpus), "documents that were held back")
    as_fitted = corpus._without_links(np.isin(np.arange(len(corpus)), untied))
    structure = _restore_structure(manifest["structure"], arrays, as_fitted)
    chains = tuple(
        _restore_chain(number, generator, arrays, structure, corpus)
        for number, generator in enumerate(manifest["generators"])
    )
    layout = Layout(structure, Tokens.of(corpus))
    chains = tuple(
        replace(
            chain, sums=restore_sums(about, _out_of(f"chains/{at}", arrays), layout, chain.values)
        )
        for at, (chain, about) in enumerate(zip(chains, manifest["sums"], strict=True))
    )
    require([each["draws"] == manifest["sums"][0]["draws"] for each in manifest["sums"]], "sums")
    names = {topic: str(name) for topic, name in manifest["topic_names"]}
    require(set(names) <= set(range(structure.num_topics)), "names of topics")
    require(manifest["named_chain"] in (None, *range(len(chains))), "names of topics")
    require(manifest["reference_chain"] in (None, *range(len(chains))), "numbers of topics")
    require(manifest["until"] in (None, "settled"), "stopping rule")
    chains = _with_attempts(chains, manifest["attempts"])
    draws = arrays["trace/draws"]
    variables = {str(name): arrays[f"trace/{at}"] for at, name in enumerate(manifest["trace"])}
    require(len(chains) > 0 and draws.ndim == 1 and "log_joint" in variables, "trace")
    check_indices(draws, len(draws), manifest["num_sweeps"] + 1, "trace")
    for name, values in variables.items():
        rest = structure.sampled[name].shape if name in structure.sampled else values.shape[2:]
        rest = (corpus.num_tokens,) if name in KEEPABLE else rest
        require(values.shape == (len(chains), len(draws), *rest), "trace")
    require(set(manifest["keep"]) <= set(KEEPABLE), "kept variables")
    require(manifest["sampler"] in SAMPLERS, "name of the sampler")
    moves = tuple(manifest["moves"])
    require(all(name in MOVES and not MOVES[name].why_not(layout) for name in moves), "moves")
    return Run(
        model_name=str(manifest["model"]),
        corpus=corpus,
        layout=layout,
        chains=chains,
        history=History(draws, variables),
        num_sweeps=whole_number("num_sweeps", manifest["num_sweeps"], 0),
        planned_sweeps=whole_number("planned_sweeps", manifest["planned_sweeps"], 0),
        record_every=whole_number("record_every", manifest["record_every"], 1),
        keep=tuple(manifest["keep"]),
        seed=whole_number("seed", manifest["seed"], 0),
        start=str(manifest["start"]),
        sampler=manifest["sampler"],
        until=manifest["until"],
        hold_back=float(manifest["hold_back"]),
        held_pairs=checked_pairs(arrays["held_pairs"], structure),
        untied=untied,
        topic_names=names,
        named_chain=manifest["named_chain"],
        reference_chain=manifest["reference_chain"],
        moves=moves,
        software=tuple(map(str, manifest.get("software", [UNRECORDED]))),
    )
