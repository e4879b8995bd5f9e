"""Fit and measure many models: one after another, or side by side on an executor."""

import inspect
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent import futures
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

from tqdm import tqdm

from crosstopic.analysis.comparison.store import Store, TimedFit, run_key, run_settings
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import StrPath, normalize_language
from crosstopic.inference import Fit
from crosstopic.inference.internal import Model, Options, fit_state, fit_with


@dataclass(eq=False)
class Job:
    """A model on a corpus, and what to measure after each of some ascending numbers of sweeps.

    `Grid.run` returns a copy with the measurements by sweep, and the error that ended it, if any.
    """

    model: Model
    corpus: Corpus
    sweeps: tuple[int, ...]
    measure: Callable[[Fit], Any]
    seed_offset: int = 0
    measured: dict[int, Any] = field(default_factory=dict, init=False)
    seconds: float = field(default=float("nan"), init=False)
    error: CrosstopicError | None = field(default=None, init=False)
    key: str = field(default="", init=False)


class Grid:
    """The options of `fit` and of `Corpus` that all jobs share, and where the fits are kept."""

    def __init__(
        self, store: StrPath | None = None, checkpoint: StrPath | None = None, **options: Any
    ) -> None:
        of_fit = [each.name for each in fields(Options)]
        of_corpus = list(inspect.signature(Corpus).parameters)[1:]
        if unknown := [name for name in options if name not in (*of_fit, *of_corpus)]:
            raise CrosstopicError(
                f"there is no option {unknown[0]!r} here; fits take {', '.join(of_fit)} and store, "
                f"and corpora take {', '.join(of_corpus)}"
            )
        self.options = Options(**{name: options[name] for name in of_fit if name in options})
        if self.options.until is not None:
            raise CrosstopicError("until does not apply here, since all fits run equally long")
        self.corpus_options = {name: options[name] for name in of_corpus if name in options}
        self.seed = self.options.seed
        self.checkpoints = None if checkpoint is None else Store(checkpoint)
        self.store = self.checkpoints if store is None else Store(store)
        self._settings = run_settings(self.options) if self.store else {}

    def corpus(self, documents: Any, *languages: str) -> Corpus:
        """Return a corpus of some languages only, with the options by language cut to those."""
        options = dict(self.corpus_options)
        for name, option in options.items():
            if isinstance(option, Mapping):
                kept = (lang for lang in option if normalize_language(lang) in languages)
                options[name] = {lang: option[lang] for lang in kept}
        return Corpus(documents, **options)

    def run(self, jobs: Sequence[Job]) -> Sequence[Job]:
        """Run all jobs. One that is refused, or runs out of resources, leaves the others alone.

        Any other exception ends them all, as Ctrl-C does. The store keeps the finished fits.
        """
        jobs = [replace(job) for job in jobs]
        batches = [[job] for job in jobs] if self.options.executor is None else [jobs]
        total, hidden = sum(len(job.sweeps) for job in jobs), not (self.options.progress and jobs)
        with tqdm(total=total, unit="fit", disable=hidden) as bar:
            for batch in batches:
                fits: dict[Job, TimedFit] = {}
                for sweep in sorted({sweep for job in batch for sweep in job.sweeps}):
                    due = [job for job in batch if sweep in job.sweeps and job.error is None]
                    self._sample(due, sweep, fits, bar)
                    tasks = {
                        job: partial(job.measure, fits[job].result) for job in due if not job.error
                    }
                    for job, value in self._completed(tasks):
                        job.measured[sweep], job.seconds = value, fits[job].seconds
        return jobs

    def _sample(self, jobs: Sequence[Job], sweep: int, fits: dict[Job, TimedFit], bar: Any) -> None:
        """Bring each job's fit to a sweep. Only this process touches the store."""

        def done(job: Job) -> int:
            return fits[job].result.num_sweeps if job in fits else 0

        for job in jobs:
            with _recording_errors(job):
                if stored := self._stored(job, range(done(job) + 1, sweep + 1)):
                    fits[job] = stored
                    bar.update(done(job) == sweep)
        step = self.options.checkpoint_step if self.checkpoints else sweep
        while behind := [job for job in jobs if not job.error and done(job) < sweep]:
            ends = {job: min(sweep, (done(job) // step + 1) * step) for job in behind}
            tasks = {job: self._task(job, fits.get(job), end) for job, end in ends.items()}
            for job, fits[job] in self._completed(tasks):
                if done(job) < ends[job]:
                    raise KeyboardInterrupt
                with _recording_errors(job):
                    if self.store and done(job) == sweep:
                        self.store.put(job.key, fits[job])
                    if self.checkpoints:
                        self.checkpoints.put_unfinished(job.key, fits[job], sweep)
                bar.update(done(job) == sweep)

    def _stored(self, job: Job, sweeps: range) -> TimedFit | None:
        if self.store is None:
            return None
        settings = self._settings | {"seed": self.seed + job.seed_offset}
        job.key = job.key or run_key(job.model, job.corpus, settings)
        found = self.store.longest(job.key, job.corpus, sweeps)
        if self.checkpoints is None:
            return found
        later = range(found.result.num_sweeps + 1 if found else sweeps.start, sweeps.stop - 1)
        return self.checkpoints.longest(Store.UNFINISHED + job.key, job.corpus, later) or found

    def _task(self, job: Job, earlier: TimedFit | None, sweep: int) -> Callable[[], TimedFit]:
        shared = self.options
        workers = 1 if shared.workers is None and shared.executor is not None else shared.workers
        own: dict[str, Any] = {"monitors": shared.monitors, "workers": workers, "progress": False}
        if earlier is not None:
            more = sweep - earlier.result.num_sweeps
            return partial(_timed, partial(_continued, earlier.result, more, own), earlier.seconds)
        seed = self.seed + job.seed_offset
        options = replace(shared, num_sweeps=sweep, seed=seed, executor=None, **own)
        return partial(_timed, partial(fit_with, job.model, job.corpus, options), 0.0)

    def _completed(self, tasks: Mapping[Job, Callable[[], Any]]) -> Iterator[tuple[Job, Any]]:
        """Yield the results of those tasks that succeed, as they come in."""
        executor, submitted = self.options.executor, {}
        try:
            for job, task in tasks.items():
                with _recording_errors(job):
                    if executor is None:
                        yield job, task()
                    else:
                        submitted[executor.submit(task)] = job
            for future in futures.as_completed(submitted):
                with _recording_errors(submitted[future]):
                    yield submitted[future], future.result()
        finally:
            for future in submitted:
                future.cancel()


@contextmanager
def _recording_errors(job: Job) -> Iterator[None]:
    """Keep an expected failure with its job. Anything else is a bug, and keeps its traceback."""
    dask = sys.modules.get("distributed")  # an optional extra, which its clients have imported
    deaths = (futures.BrokenExecutor, dask.KilledWorker) if dask else futures.BrokenExecutor
    try:
        yield
    except CrosstopicError as error:
        job.error = error
    except MemoryError:
        job.error = CrosstopicError("out of memory; try fewer documents, topics or chains")
    except deaths:
        job.error = CrosstopicError("a worker died during this run, perhaps for lack of memory")
    except futures.CancelledError:
        job.error = CrosstopicError(
            "the executor cancelled this run, as Dask does when its scheduler is lost"
        )


def _continued(earlier: Fit, num_sweeps: int, options: dict[str, Any]) -> Fit:
    """Return what an unbroken run gives, whose topics are numbered by its best chain at the end."""
    return Fit(replace(fit_state(earlier.resume(num_sweeps, **options)), reference_chain=None))


def _timed(step: Callable[[], Fit], earlier_seconds: float) -> TimedFit:
    start = time.perf_counter()
    result = step()
    return TimedFit(result, earlier_seconds + time.perf_counter() - start)
