"""A cluster's checkpoint: a saved fit, and a folder beside it with the sweeps since.

Each worker writes its shard of each chain there. The *head* lists them and holds the trace. It is
written last, and counts only for the very file that it was written beside.
"""

import zipfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import StrPath
from crosstopic.inference.arrays.checks import check_indices, require
from crosstopic.inference.arrays.schedule import Tokens
from crosstopic.inference.arrays.shards import ChainShard, joined
from crosstopic.inference.options import whole_number
from crosstopic.inference.state import FitState
from crosstopic.inference.storage import schema
from crosstopic.inference.storage.archive import read_arrays, read_manifest, write_archive
from crosstopic.inference.structure import Structure
from crosstopic.models.internal import offsets_of

_SUFFIX = ".crosstopic-shard"
_HEAD = f"head{_SUFFIX}"


def folder_of(path: StrPath) -> Path:
    """Return the folder of a saved fit's later sweeps."""
    return Path(f"{Path(path).resolve()}.shards")


def write_shard(path: Path, prefix: str, sampled: Sequence[str], shard: ChainShard) -> str | None:
    """Write a shard beside a fit and return its name, or None if this machine cannot."""
    manifest, arrays = schema.describe_chains([shard.chain], sampled)
    arrays |= {"tokens": shard.tokens, "documents": shard.documents}
    name = f"{prefix}-{shard.documents[0]}{_SUFFIX}"
    with suppress(CrosstopicError, OSError):
        if folder_of(path).is_dir():
            write_archive(folder_of(path) / name, manifest, arrays, path)
            return name
    return None


def write_head(state: FitState, path: Path, names: Sequence[Sequence[str]]) -> None:
    """Make each chain's shards count, and delete the earlier ones."""
    manifest, arrays = schema.describe_progress(state)
    manifest |= {"beside": _checksums(path), "shards": names}
    write_archive(folder_of(path) / _HEAD, manifest, arrays, path)
    remove_shards(path, but={_HEAD, *(name for own in names for name in own)})


def remove_shards(path: Path, but: Iterable[str] = ()) -> None:
    """Delete the shards beside a fit, and their folder if nothing else is in it."""
    folder = folder_of(path)
    for file in set(folder.glob(f"*{_SUFFIX}*")) - {folder / name for name in but}:
        file.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def with_shards(state: FitState, path: StrPath) -> FitState:
    """Bring the state that a file holds up to the sweep of any shards beside it."""
    folder = folder_of(path)
    if not (folder / _HEAD).is_file():
        return state
    try:
        with ExitStack() as stack:

            def opened(name: str) -> zipfile.ZipFile:
                return stack.enter_context(zipfile.ZipFile(folder / Path(name).name))

            manifest = read_manifest(head := opened(_HEAD))
            if manifest["beside"] != _checksums(path):
                return state
            # All are opened first, since a run that goes on will delete them.
            files = [[opened(name) for name in own] for own in manifest["shards"]]
            chains = tuple(
                joined(chain, _read_shards(own, state.structure), len(state.corpus))
                for chain, own in zip(state.chains, files, strict=True)
            )
            done = whole_number("num_sweeps", manifest["num_sweeps"], state.num_sweeps)
            history = schema.restore_history(
                manifest, read_arrays(head), state.structure, len(chains)
            )
    except schema.DAMAGE as error:
        raise CrosstopicError(
            f"{folder}: the later sweeps of {path} are damaged ({error}); without this folder, it "
            f"opens at sweep {state.num_sweeps:,}"
        ) from error
    return replace(state, chains=chains, history=history, num_sweeps=done)


def _read_shards(files: Sequence[zipfile.ZipFile], structure: Structure) -> list[ChainShard]:
    """Check each as the chain of a corpus of its own documents."""
    shards, whole = [], structure.tokens
    for file in files:
        arrays = read_arrays(file)
        tokens, documents = arrays["tokens"], arrays["documents"]
        check_indices(documents, len(documents), len(structure.groups), "documents of a shard")
        offsets = offsets_of(whole.lengths[documents])
        check_indices(tokens, offsets[-1], len(whole.words), "tokens of a shard")
        own = Tokens(whole.words[tokens], offsets, whole.document_languages[documents])
        alone = replace(structure, groups=structure.groups[documents], tokens=own)
        chain = schema.restore_chain(0, read_manifest(file), arrays, alone)
        shards.append(ChainShard(tokens, documents, chain))
    require(sum(len(each.tokens) for each in shards) == len(whole.words), "tokens of the shards")
    return shards


def _checksums(path: StrPath) -> list[Any]:
    with zipfile.ZipFile(path) as archive:
        return [member.CRC for member in archive.infolist()]
