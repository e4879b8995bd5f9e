"""A folder of finished fits, each named after all that decides its draws."""

import dataclasses
import functools
import hashlib
import json
import pickle
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import BusyError, StrPath, make_folder, replacing, warn
from crosstopic.inference import Fit, load
from crosstopic.inference.internal import Model, Options, fit_state, read_structure

_INCIDENTAL = ("num_sweeps", "workers", "progress", "executor", "checkpoint", "checkpoint_every")


@dataclasses.dataclass(frozen=True, eq=False)
class TimedFit:
    """A fit, and the seconds that it took."""

    result: Fit
    seconds: float


def run_settings(options: Options) -> dict[str, Any]:
    """Return the options that decide a fit's draws or its trace. Monitors stand as their pickle."""
    settings = {name: value for name, value in vars(options).items() if name not in _INCIDENTAL}
    try:
        return settings | {"monitors": cloudpickle.dumps(settings["monitors"]).hex()}
    except (pickle.PicklingError, TypeError) as error:
        raise CrosstopicError(f"to store their fits, monitors must be picklable: {error}") from None


def run_key(model: Model, corpus: Corpus, settings: Mapping[str, Any]) -> str:
    """Return a digest of the sampler, the data, the settings and the model's structure.

    The structure stands for the model, so a function whose closure changed gets a new key, and one
    that was only renamed keeps its own.
    """
    digest = hashlib.sha256()
    for piece in _pieces([sampler_version(), corpus, read_structure(model, corpus), settings]):
        digest.update(len(piece).to_bytes(8, "little") + piece)
    return digest.hexdigest()[:32]


@functools.cache
def sampler_version() -> str:
    """Return the release and a digest of the sampler's code, which also tells checkouts apart."""
    digest = hashlib.sha256()
    for package in ("crosstopic.models", "crosstopic.inference"):
        for file in sorted(Path(str(resources.files(package))).rglob("*.py")):
            digest.update(file.read_bytes())
    return f"{metadata.version('crosstopic')}+{digest.hexdigest()}"


class Store:
    """Holds ``KEY-SWEEPS.fit``, which `load` opens, and its time in ``KEY-SWEEPS.json``."""

    UNFINISHED = "unfinished-"

    def __init__(self, folder: StrPath) -> None:
        self.folder = make_folder(folder)

    def path(self, key: str, num_sweeps: int) -> Path:
        """Return where a fit is kept."""
        return self.folder / f"{key}-{num_sweeps}.fit"

    def longest(self, key: str, corpus: Corpus, sweeps: range) -> TimedFit | None:
        """Return the longest stored fit whose number of sweeps is in a range."""
        endings = (path.stem.rpartition("-")[2] for path in self.folder.glob(f"{key}-*.fit"))
        stored = [int(ending) for ending in endings if ending.isdecimal()]
        for num_sweeps in sorted((each for each in stored if each in sweeps), reverse=True):
            try:
                return self._read(self.path(key, num_sweeps), corpus, num_sweeps)
            except (OSError, ValueError, KeyError, TypeError) as error:
                message = f"a stored run is damaged, and is sampled again: {error}"
                warn(message, stacklevel=2)
        return None

    def put(self, key: str, timed: TimedFit) -> None:
        """Keep a finished fit. It is written last and atomically, so it is whole or absent."""
        path = self.path(key, timed.result.num_sweeps)
        about = {"model": timed.result.model_name, "seconds": timed.seconds}
        with suppress(BusyError):  # another process is storing the very same fit
            with replacing(path.with_suffix(".json")) as file:
                file.write(json.dumps(about).encode())
            timed.result.save(path)

    def put_unfinished(self, key: str, timed: TimedFit, goal: int) -> None:
        """Replace a run's checkpoints by a later one, or by none once it has reached its goal."""
        earlier, done = list(self.folder.glob(f"{self.UNFINISHED}{key}-*")), timed.result.num_sweeps
        if done < goal:
            self.put(self.UNFINISHED + key, timed)
        for path in earlier:
            if (ending := path.stem.rpartition("-")[2]).isdecimal() and int(ending) < done:
                path.unlink(missing_ok=True)

    @staticmethod
    def _read(path: Path, corpus: Corpus, num_sweeps: int) -> TimedFit:
        state = fit_state(load(path))
        if state.num_sweeps != num_sweeps or not np.array_equal(
            state.corpus.word_ids, corpus.word_ids
        ):
            raise CrosstopicError(f"{path}: it holds another run than its name says")
        seconds = float(json.loads(path.with_suffix(".json").read_bytes())["seconds"])
        # Today's corpus has today's labels, and the user's own tokenizer, which no file holds.
        return TimedFit(Fit(dataclasses.replace(state, corpus=corpus)), seconds)


def _pieces(value: Any) -> Iterator[bytes]:
    """Spell out nested values, the same way in every process."""
    if isinstance(value, Corpus):
        yield value.fingerprint.encode()
    elif isinstance(value, Fit):
        state = fit_state(value)
        yield from _pieces([state.corpus, state.structure, state.chains])
    elif dataclasses.is_dataclass(value):
        yield from _pieces([getattr(value, field.name) for field in dataclasses.fields(value)])
    elif isinstance(value, Mapping):
        yield from _pieces([[name, value[name]] for name in sorted(value)])
    elif isinstance(value, list | tuple):
        yield f"[{len(value)}".encode()
        for item in value:
            yield from _pieces(item)
    elif sparse.issparse(value):
        yield from _pieces([value.shape, value.data, value.indices, value.indptr])
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype.str}{value.shape}".encode()
        yield value.tobytes()
    else:
        yield json.dumps(value.item() if isinstance(value, np.generic) else value).encode()
