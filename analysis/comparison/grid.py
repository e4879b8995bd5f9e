"""Fit and measure many models: one after another, or side by side on an executor."""

import sys
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent import futures
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from tqdm import tqdm

from crosstopic.analysis.comparison.store import Store, TimedFit, run_key
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import StrPath, normalize_language
from crosstopic.inference import Fit, fit
from crosstopic.inference.internal import Model, whole_number

_CORPUS_OPTIONS = ("min_df", "max_df", "stem", "stop_words", "tokenizer")
_GRID_OPTIONS = ("num_chains", "seed", "init", "record_every", "workers", "progress")
_NOT_FOR_GRIDS = {
    **dict.fromkeys(("checkpoint", "checkpoint_every"), "store=FOLDER keeps each finished fit"),
    **dict.fromkeys(("monitors", "keep"), "no trace is returned, so give it to fit"),
}
_Task = Callable[[], Any]


@dataclass(frozen=True, eq=False)
class Job:
    """A model on a corpus, and what to measure after each of some ascending numbers of sweeps."""

    model: Model
    corpus: Corpus
    sweeps: tuple[int, ...]
    measure: Callable[[Fit], Any]
    seed_offset: int = 0


@dataclass
class Outcome:
    """A job's measurements by sweep, as far as it got, and the error that ended it, if any."""

    measured: dict[int, Any] = field(default_factory=dict)
    seconds: float = float("nan")
    error: Exception | None = None


@dataclass
class Grid:
    """The options of `fit` that all jobs share, and where the jobs run and are kept."""

    num_chains: int = 4
    seed: int = 0
    init: str | Fit = "auto"
    record_every: int = 10
    workers: int | None = None
    progress: bool | None = None
    executor: Any = None
    store: StrPath | None = None

    def __post_init__(self) -> None:
        whole_number("num_chains", self.num_chains, 1)
        whole_number("seed", self.seed, 0)
        whole_number("record_every", self.record_every, 1)
        if self.workers is not None:
            whole_number("workers", self.workers, 1)
        if not isinstance(self.init, Fit) and self.init not in ("auto", "linked", "random"):
            raise CrosstopicError(
                f"init must be 'auto', 'linked', 'random' or a Fit, not {self.init!r}"
            )
        if hasattr(self.executor, "get_executor"):  # a Dask client, which need not hash our tasks
            self.executor = self.executor.get_executor(pure=False)
        if self.executor is not None and not hasattr(self.executor, "submit"):
            raise CrosstopicError(
                f"executor must be a concurrent.futures one, not {self.executor!r}"
            )
        if self.progress is None:
            self.progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._store = None if self.store is None else Store(self.store)

    def run(self, jobs: Sequence[Job]) -> list[Outcome]:
        """Run all jobs. One that fails leaves the others alone; Ctrl-C ends them all."""
        outcomes = [Outcome() for _ in jobs]
        courses = [self._course(*pair) for pair in zip(jobs, outcomes, strict=True)]
        finished = _in_turn(courses) if self.executor is None else _at_once(courses, self.executor)
        for _ in tqdm(finished, total=len(jobs), unit="fit", disable=not (self.progress and jobs)):
            pass
        return outcomes

    def _course(self, job: Job, outcome: Outcome) -> Generator[_Task, Any, None]:
        """Yield a job's tasks, and take their results. Only this process touches the store."""
        settings: dict[str, Any] = {
            "num_chains": self.num_chains,
            "seed": self.seed + job.seed_offset,
            "init": self.init,
            "record_every": self.record_every,
        }
        workers = 1 if self.workers is None and self.executor is not None else self.workers
        store, timed, done = self._store, None, -1
        try:
            key = run_key(job.model, job.corpus, settings) if store else ""
            for sweep in job.sweeps:
                if store:
                    timed = store.longest(key, job.corpus, range(done + 1, sweep + 1)) or timed
                if timed is None or timed.result.num_sweeps < sweep:
                    if timed is None:
                        step = partial(fit, job.model, job.corpus, num_sweeps=sweep, **settings)
                    else:
                        step = partial(timed.result.resume, sweep - timed.result.num_sweeps)
                    timed = yield partial(_timed, step, workers, timed.seconds if timed else 0.0)
                    if timed.result.num_sweeps < timed.result.planned_sweeps:
                        raise KeyboardInterrupt
                    if store:
                        store.put(key, timed)
                done, outcome.seconds = sweep, timed.seconds
                outcome.measured[sweep] = yield partial(job.measure, timed.result)
        except futures.CancelledError:
            outcome.error = CrosstopicError(
                "the executor cancelled this run, as Dask does when its scheduler is lost"
            )
        except Exception as error:
            outcome.error = error


def sort_options(
    options: Mapping[str, Any], executor: Any, store: StrPath | None, **defaults: Any
) -> tuple[Grid, dict[str, Any]]:
    """Part keyword arguments into a grid and the options of `Corpus`."""
    for name in options:
        if name in _NOT_FOR_GRIDS:
            raise CrosstopicError(f"{name} applies only to a single fit; {_NOT_FOR_GRIDS[name]}")
        if name not in (*_GRID_OPTIONS, *_CORPUS_OPTIONS):
            raise CrosstopicError(
                f"there is no option {name!r} here; fits take {', '.join(_GRID_OPTIONS)}, executor "
                f"and store, and corpora take {', '.join(_CORPUS_OPTIONS)}"
            )
    own = defaults | {name: options[name] for name in _GRID_OPTIONS if name in options}
    corpus_options = {name: options[name] for name in _CORPUS_OPTIONS if name in options}
    return Grid(executor=executor, store=store, **own), corpus_options


def of_languages(corpus_options: Mapping[str, Any], *languages: str) -> dict[str, Any]:
    """Cut the options that are given by language to some languages."""
    return {
        name: {lang: own for lang, own in option.items() if normalize_language(lang) in languages}
        if isinstance(option, Mapping)
        else option
        for name, option in corpus_options.items()
    }


def _timed(step: Callable[..., Fit], workers: int | None, earlier_seconds: float) -> TimedFit:
    start = time.perf_counter()
    result = step(workers=workers, progress=False)
    return TimedFit(result, earlier_seconds + time.perf_counter() - start)


def _next_task(course: Generator[_Task, Any, None], last: _Task | None) -> _Task | None:
    """Hand a job the result or the error of its last task, and return its next one."""
    try:
        try:
            value = last() if last else None
        except Exception as error:
            return course.throw(error)
        return course.send(value)
    except StopIteration:
        return None


def _in_turn(courses: Sequence[Generator[_Task, Any, None]]) -> Iterator[None]:
    for course in courses:
        task = _next_task(course, None)
        while task is not None:
            task = _next_task(course, task)
        yield None


def _at_once(
    courses: Sequence[Generator[_Task, Any, None]], executor: futures.Executor
) -> Iterator[None]:
    running: dict[futures.Future[Any], Generator[_Task, Any, None]] = {}

    def go_on(course: Generator[_Task, Any, None], last: _Task | None) -> Iterator[None]:
        task = _next_task(course, last)
        if task is None:
            yield None
            return
        try:
            future = executor.submit(task)
        except Exception as error:  # Dask refuses here what it cannot pickle, a pool only later
            future = futures.Future()
            future.set_exception(error)
        running[future] = course

    try:
        for course in courses:
            yield from go_on(course, None)
        while running:
            for future in futures.wait(running, 0.2, futures.FIRST_COMPLETED).done:
                yield from go_on(running.pop(future), future.result)
    finally:
        for future in running:
            future.cancel()
