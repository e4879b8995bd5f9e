"""What a saved fit holds, by format version. docs/formats.md describes it."""

import tokenize
import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import StrPath
from crosstopic.inference.samplers.collapsed.sampler import Chain
from crosstopic.inference.storage.archive import Arrays, read_arrays, read_manifest, write_archive
from crosstopic.inference.structure.checks import (
    check_chain,
    check_indices,
    check_structure,
    check_values,
    require,
    whole_number,
)
from crosstopic.inference.structure.history import KEEPABLE, History
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Response, SoftLinks, Structure, Tokens
from crosstopic.inference.structure.run import Run
from crosstopic.models import Forest
from crosstopic.models.internal import FAMILIES, Hyperprior

FORMAT, VERSION = "crosstopic fit", 1
_FOREST_ARRAYS = [
    each.name for each in fields(Forest) if each.name not in ("languages", "num_concepts")
]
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


def write_run(run: Run, path: StrPath) -> None:
    """Save a run atomically."""
    corpus, corpus_arrays = run.corpus._to_state()
    structure, arrays = _describe_structure(run.layout.structure)
    arrays |= {f"corpus/{name}": values for name, values in corpus_arrays.items()}
    for number, chain in enumerate(run.chains):
        arrays |= {f"chains/{number}/topics": chain.topics, f"chains/{number}/paths": chain.paths}
        for position, name in enumerate(run.layout.structure.sampled):
            arrays[f"chains/{number}/values/{position}"] = np.asarray(chain.values[name])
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
        "generators": [chain.generator for chain in run.chains],
        "trace": list(run.history.variables),
        "structure": structure,
        "corpus": corpus,
    }
    write_archive(path, manifest, arrays)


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
                return _restore_run(manifest, read_arrays(archive), tokenizer, stem)
    except PermissionError as error:
        raise CrosstopicError(f"{path}: {error.strerror}") from error
    except _DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise CrosstopicError(f"{path}: not a saved fit, or a damaged one: {cause}") from error
    raise CrosstopicError(
        f"{path}: saved by a newer crosstopic, in format version {version}; this one reads up to "
        f"version {VERSION}, so upgrade it"
    )


def _describe_structure(structure: Structure) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    arrays: dict[str, NDArray[Any]] = {"groups": structure.groups}
    arrays |= {f"forest/{name}": getattr(structure.forest, name) for name in _FOREST_ARRAYS}
    arrays |= {f"fixed/{at}": value for at, value in enumerate(structure.fixed.values())}
    for position, prior in enumerate(structure.sampled.values()):
        arrays |= {f"sampled/{position}/{name}": value for name, value in prior.parameters.items()}
    description: dict[str, Any] = {
        "num_topics": int(structure.num_topics),
        "num_concepts": structure.forest.num_concepts,
        "roles": dict(structure.roles),
        "fixed": list(structure.fixed),
        "sampled": [[name, prior.family] for name, prior in structure.sampled.items()],
    }
    if links := structure.soft_links:
        description["soft_links"] = {
            "source": links.source,
            "source_sweeps": int(links.source_sweeps),
        }
        for name in ("data", "indices", "indptr"):
            arrays[f"soft_links/{name}"] = getattr(links.weights, name)
    if response := structure.response:
        description["response"] = {"mean": response.mean, "deviation": response.deviation}
        arrays["responses"] = response.values
    return description, arrays


def _restore_structure(description: Any, arrays: Arrays, corpus: Corpus) -> Structure:
    forest = Forest(
        corpus.languages,
        num_concepts=whole_number("num_concepts", description["num_concepts"], 0),
        **{name: arrays[f"forest/{name}"] for name in _FOREST_ARRAYS},
    )
    sampled = {
        name: Hyperprior(
            family, {each: arrays[f"sampled/{at}/{each}"] for each in FAMILIES[family]}
        )
        for at, (name, family) in enumerate(description["sampled"])
    }
    soft_links = response = None
    if links := description.get("soft_links"):
        parts = tuple(arrays[f"soft_links/{name}"] for name in ("data", "indices", "indptr"))
        # SciPy would round fractions, and drop entries past the last row.
        check_indices(parts[1], len(parts[0]), len(corpus), "soft links")
        check_indices(parts[2], len(corpus) + 1, len(parts[0]) + 1, "soft links")
        require(parts[2][-1] == len(parts[0]), "soft links")
        weights = sparse.csr_array(parts, (len(corpus), len(corpus)))
        soft_links = SoftLinks(
            weights, whole_number("source", links["source"], 0), links["source_sweeps"]
        )
    if scale := description.get("response"):
        response = Response(arrays["responses"], float(scale["mean"]), float(scale["deviation"]))
    structure = Structure(
        description["num_topics"],
        arrays["groups"],
        forest,
        roles=dict(description["roles"]),
        fixed={name: arrays[f"fixed/{at}"] for at, name in enumerate(description["fixed"])},
        sampled=sampled,
        soft_links=soft_links,
        response=response,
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
    return Chain(topics.astype(np.uint16), paths.astype(np.uint32), generator, values)


def _restore_run(manifest: Any, arrays: Arrays, tokenizer: Any, stem: Any) -> Run:
    own = {name[7:]: values for name, values in arrays.items() if name.startswith("corpus/")}
    corpus = Corpus._from_state(manifest["corpus"], own, tokenizer=tokenizer, stem=stem)
    structure = _restore_structure(manifest["structure"], arrays, corpus)
    chains = tuple(
        _restore_chain(number, generator, arrays, structure, corpus)
        for number, generator in enumerate(manifest["generators"])
    )
    draws = arrays["trace/draws"]
    variables = {str(name): arrays[f"trace/{at}"] for at, name in enumerate(manifest["trace"])}
    require(len(chains) > 0 and draws.ndim == 1 and "log_joint" in variables, "trace")
    check_indices(draws, len(draws), manifest["num_sweeps"] + 1, "trace")
    for name, values in variables.items():
        rest = structure.sampled[name].shape if name in structure.sampled else ()
        rest = (corpus.num_tokens,) if name in KEEPABLE else rest
        require(values.shape == (len(chains), len(draws), *rest), "trace")
    require(set(manifest["keep"]) <= set(KEEPABLE), "kept variables")
    return Run(
        model_name=str(manifest["model"]),
        corpus=corpus,
        layout=Layout(structure, Tokens.of(corpus)),
        chains=chains,
        history=History(draws, variables),
        num_sweeps=whole_number("num_sweeps", manifest["num_sweeps"], 0),
        planned_sweeps=whole_number("planned_sweeps", manifest["planned_sweeps"], 0),
        record_every=whole_number("record_every", manifest["record_every"], 1),
        keep=tuple(manifest["keep"]),
        seed=whole_number("seed", manifest["seed"], 0),
        start=str(manifest.get("start", "auto")),
    )
