"""Where a run is saved as it goes, so that no other run's work is lost before it has finished."""

import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import StrPath, check_writable, is_saved_fit
from crosstopic.inference.state import FitState
from crosstopic.inference.storage.archive import read_manifest
from crosstopic.inference.storage.schema import write_fit
from crosstopic.inference.storage.shards import folder_of, remove_shards, write_head, write_shard

_UNREADABLE = (LookupError, OSError, ValueError, zipfile.BadZipFile)


class Checkpoint:
    """The file of a run that starts from a ``state``.

    If ``path`` holds any other state, that stays until the run has finished. The run's sweeps are
    meanwhile saved to ``interim``, which is otherwise ``path`` itself.
    """

    def __init__(self, path: StrPath, state: FitState) -> None:
        self.path = self.interim = Path(path)
        beside = _unfinished(self.path)
        if _holds(beside, state) or (_has_content(self.path) and not _holds(self.path, state)):
            check_checkpoint(beside)
            if _is_finished(beside):
                raise CrosstopicError(
                    f"{beside}: this fit is finished, and its name is needed for the checkpoints "
                    f"of {self.path}; rename it"
                )
            self.interim = beside

    def save(self, state: FitState) -> None:
        """Save the run, and put it in its final place if it has met its plan."""
        if state.num_sweeps < state.planned_sweeps:
            write_fit(state, self.interim, self.path if self.path.exists() else None)
        else:
            write_fit(state, self.path)
            remove_shards(self.path)
            if self.interim != self.path:
                self.interim.unlink(missing_ok=True)
        remove_shards(self.interim)

    def save_shards(self, state: FitState, savers: Sequence[Callable[[Any], Any]]) -> bool:
        """Have a cluster's workers add to the last `save`, and tell whether they could.

        Each chain's saver returns what a function gives on each of its shards, or None.
        """
        path, names = self.interim.resolve(), []
        folder, sampled = folder_of(path), list(state.structure.priors.sampled)
        with suppress(OSError):
            folder.mkdir(exist_ok=True)
        for number, saver in enumerate(savers):
            own = saver(partial(write_shard, path, f"{state.num_sweeps}-{number}", sampled))
            if not (own and all(name and (folder / name).is_file() for name in own)):
                return False
            names.append(own)
        write_head(state, path, names)
        return True


def check_checkpoint(path: StrPath) -> None:
    """Refuse a file that cannot be written, or that holds anything but a fit."""
    target = check_writable(path)
    if _has_content(target) and not is_saved_fit(target):
        raise CrosstopicError(f"{target}: this is not a saved fit, so no checkpoint replaces it")


def latest_checkpoint(path: Path) -> Path:
    """Return the file to resume: ``path``, or an unfinished replacement that was saved later."""
    beside = _unfinished(path)
    if not is_saved_fit(beside) or _is_finished(beside):
        return path
    is_outdated = path.exists() and path.stat().st_mtime_ns > beside.stat().st_mtime_ns
    return path if is_outdated else beside


def _unfinished(path: Path) -> Path:
    return Path(f"{path}.unfinished")


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _is_finished(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = read_manifest(archive)
        return bool(manifest["num_sweeps"] >= manifest["planned_sweeps"])
    except _UNREADABLE:
        return False


def _holds(path: Path, state: FitState) -> bool:
    """Tell whether a file holds the very state that a run goes on from."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = read_manifest(archive)
            generators = [chain.generator for chain in state.chains]
            if (manifest["num_sweeps"], manifest["generators"]) != (state.num_sweeps, generators):
                return False
            # Two models may have drawn equally often from one seed.
            with archive.open("chains/0/topics.npy") as topics:
                return np.array_equal(np.lib.format.read_array(topics), state.chains[0].topics)
    except _UNREADABLE:
        return False
