"""Drive a run to its planned sweep: records, monitors, checkpoints, progress and Ctrl-C."""

import math
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import InterruptedWarning, warn
from crosstopic.inference.running.memory import check_memory, release_memory
from crosstopic.inference.running.options import Options
from crosstopic.inference.running.settling import (
    CHECK_EVERY,
    FEW_DRAWS,
    FEWEST_SETTLED_SWEEPS,
    has_settled,
)
from crosstopic.inference.running.workers import (
    Observation,
    Remote,
    Segment,
    Threads,
    default_workers,
)
from crosstopic.inference.samplers.choosing import SAMPLERS
from crosstopic.inference.samplers.partial.cluster import ClusterSampler
from crosstopic.inference.samplers.partial.sampler import PartialSampler
from crosstopic.inference.storage.checkpoint import Checkpoint
from crosstopic.inference.structure.counts import Tallies
from crosstopic.inference.structure.history import RESERVED_NAMES, History, Record
from crosstopic.inference.structure.run import Run, installed_software

_LONGEST_SEGMENT = 1_000


def runner_for(
    run: Run, options: Options, stop: threading.Event, num_chains: int
) -> Threads | Remote:
    """Return what will run the chains, unless they cannot fit into memory."""
    client = getattr(options.executor, "dask_client", None)
    in_shards = client is not None and run.sampler == "partial"
    sampler = (
        ClusterSampler(run.layout, client, stop) if in_shards else SAMPLERS[run.sampler](run.layout)
    )
    check_memory(sampler, num_chains, run.planned_sweeps // run.record_every, len(run.keep))
    run.layout.schedule  # noqa: B018 (built once here, not by each thread)
    if in_shards:
        return Threads(sampler, 1, stop)  # the chains take turns, each with all the workers
    if options.executor is not None:
        return Remote(sampler, options.executor, stop)
    workers = options.workers or default_workers(sampler)
    if isinstance(sampler, PartialSampler):
        # Whole chains never wait for each other, so as many run side by side as leave none idle.
        side_by_side = math.gcd(workers, num_chains)
        sampler.threads, workers = workers // side_by_side, side_by_side
    return Threads(sampler, workers, stop)


def drive(
    run: Run,
    options: Options,
    runner: Threads | Remote,
    show: Callable[[Run, Tallies | None], Any],
    names: Sequence[Mapping[int, str]] = (),
) -> Run:
    """Sweep until the plan is met or the runner is stopped.

    ``show`` makes what monitors get. ``names`` are each chain's, where they differ from the run's.
    """
    stop = runner.stop
    checkpoint = None if options.checkpoint is None else Checkpoint(options.checkpoint, run)
    if run.num_sweeps < run.planned_sweeps and installed_software() not in run.software:
        run = replace(run, software=(*run.software, installed_software()))
    runner.load(run.chains)
    done, records = run.num_sweeps, list[tuple[int, list[Record]]]()

    def caught_up(run: Run) -> Run:
        history = run.history.extended(records)
        records.clear()
        release_memory(run.layout)
        run = replace(run, chains=tuple(runner.chains()), history=history, num_sweeps=done)
        if checkpoint is not None:
            checkpoint.save(run)
        return run

    def settled() -> bool:
        new = [[record["log_joint"] for record in by_chain] for _, by_chain in records]
        log_joints = np.column_stack([run.history.variables["log_joint"], *new])
        return has_settled(log_joints, run.corpus.num_tokens, done)

    bar = tqdm(total=run.planned_sweeps, initial=done, unit="sweep", disable=not options.progress)
    with bar, runner.same_threads() if isinstance(runner, Threads) else nullcontext():
        while done < run.planned_sweeps and not stop.is_set():
            release_memory(run.layout)
            segment = _next_segment(run, done, options, runner)
            try:
                by_chain = runner.advance(segment)
            except KeyboardInterrupt:
                if isinstance(runner, Threads):  # a second Ctrl-C: the chains are out of step
                    raise
                break
            for sweep, observations in zip(
                segment.recorded, zip(*by_chain, strict=True), strict=True
            ):
                records.append((sweep, [each.record for each in observations]))
                if segment.snapshots:
                    _monitor(
                        replace(run, num_sweeps=sweep), observations, options, stop, show, names
                    )
                best = (
                    max(each.record["log_joint"] for each in observations) / run.corpus.num_tokens
                )
                bar.set_postfix_str(f"log joint per token {best:.4f}", refresh=False)
            done = segment.last
            bar.update(segment.last - segment.first)
            if run.until and done % CHECK_EVERY == 0 and settled():
                run = replace(run, planned_sweeps=done)
            due = options.checkpoint is not None and done % options.checkpoint_every == 0
            if due and done < run.planned_sweeps:
                run = caught_up(run)
    run = caught_up(run)
    if done < run.planned_sweeps:
        holder = "the fit"
        if checkpoint is not None and checkpoint.interim != checkpoint.path:
            holder = f"{checkpoint.path} is as it was; {checkpoint.interim}"
        warn(
            f"interrupted after {done:,} of {run.planned_sweeps:,} sweeps; {holder} holds them, "
            "and can be resumed",
            InterruptedWarning,
            stacklevel=3,
        )
    elif run.until and not settled():
        warn(
            f"the chains have not been shown to settle within {done:,} sweeps; resume the fit, or "
            f"allow more (the test needs {FEWEST_SETTLED_SWEEPS} sweeps and {FEW_DRAWS} records)",
            stacklevel=3,
        )
    return run


def _next_segment(run: Run, done: int, options: Options, runner: Threads | Remote) -> Segment:
    sweeps = runner.token_draws // (run.corpus.num_tokens * min(len(run.chains), 2))
    ends = [run.planned_sweeps, done + min(max(sweeps, 1), _LONGEST_SEGMENT)]
    if options.checkpoint is not None:
        ends.append((done // options.checkpoint_every + 1) * options.checkpoint_every)
    if run.until:
        ends.append((done // CHECK_EVERY + 1) * CHECK_EVERY)
    if options.monitors:
        ends.append((done // run.record_every + runner.records_between_monitors) * run.record_every)
    return Segment(
        done,
        min(ends),
        run.record_every,
        run.keep,
        snapshots=bool(options.monitors),
        summing=True,
        moves=run.moves,
        continues=min(ends) < run.planned_sweeps,
    )


def _monitor(
    run: Run,
    observations: Iterable[Observation],
    options: Options,
    stop: threading.Event,
    show: Callable[[Run, Tallies | None], Any],
    names: Sequence[Mapping[int, str]],
) -> None:
    """Add the monitors' values to each chain's record."""
    reserved = (*RESERVED_NAMES, *run.layout.structure.axis_labels())
    for number, observation in enumerate(observations):
        assert observation.chain is not None
        alone = replace(
            run, chains=(observation.chain,), history=History.empty(1), reference_chain=None
        )
        if names:
            alone = replace(alone, topic_names=names[number], named_chain=None)
        shown = show(alone, observation.tallies)
        for monitor in options.monitors:
            try:
                values = monitor(shown)
            except KeyboardInterrupt:
                stop.set()
                return
            observation.record.update(_checked(values, (*reserved, *observation.record)))


def _checked(values: Any, taken: Sequence[str]) -> Record:
    try:
        numbers = {str(name): _as_floats(value) for name, value in values.items()}
    except (AttributeError, TypeError, ValueError):
        raise CrosstopicError(
            f"a monitor must return {{name: number or array}}, not {values!r}"
        ) from None
    for name in numbers:
        if name in taken:
            raise CrosstopicError(
                f"a monitor returns '{name}', but the trace has that name already"
            )
    return numbers


def _as_floats(value: Any) -> Any:
    if getattr(value, "ndim", 0) or isinstance(value, list | tuple):
        return np.asarray(value).astype(float, casting="same_kind")
    return float(value)
