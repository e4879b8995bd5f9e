"""Drive a fit to its planned sweep: records, monitors, checkpoints, progress and Ctrl-C."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import InterruptedWarning, StrPath, reserved, warn
from crosstopic.inference.arrays.counts import Counts
from crosstopic.inference.arrays.history import (
    CHECK_EVERY,
    RESERVED_NAMES,
    Record,
    has_settled,
)
from crosstopic.inference.mcmc.starts import chain_from
from crosstopic.inference.mcmc.workers import (
    Observation,
    Remote,
    Segment,
    Threads,
    release_memory,
    runner_for,
    shard_savers,
)
from crosstopic.inference.options import Options, ProcessOptions
from crosstopic.inference.samplers.moves import useful_moves
from crosstopic.inference.state import FitState, installed_software
from crosstopic.inference.storage.checkpoint import Checkpoint, check_checkpoint

_LONGEST_SEGMENT = 1_000
_SECONDS_BETWEEN_CHECKPOINTS = 60

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


Show = Callable[[FitState, Counts | None], Any]
"""Makes what monitors get, from the state of one chain and its counts."""


def sample(
    state: FitState, options: Options, show: Show, earlier: FitState | None = None
) -> FitState:
    """Start the chains of a planned state, afresh or from an ``earlier`` fit, and sweep them."""
    numbers = range(options.num_chains)
    with _stoppable(options.checkpoint) as stop:
        runner = runner_for(state, options, stop, len(numbers))
        if earlier is None:
            chains = runner.start(options.seed, len(numbers), options.init)
        else:
            chains = [chain_from(earlier, state, number) for number in numbers]
        if stop.is_set():  # a start that was cut short could not be resumed exactly
            raise KeyboardInterrupt
        return _drive(state.with_chains(chains), options, runner, show)


def resume(
    state: FitState, options: ProcessOptions, show: Show, names: Sequence[Mapping[int, str]]
) -> FitState:
    """Sweep a state's chains on. ``names`` are each chain's names of topics, for the monitors."""
    state = state.with_options(moves=useful_moves(state.structure, state.moves))
    with _stoppable(options.checkpoint) as stop:
        runner = runner_for(state, options, stop, len(state.chains))
        return _drive(state, options, runner, show, names)


def _drive(
    state: FitState,
    options: ProcessOptions,
    runner: Threads | Remote,
    show: Show,
    names: Sequence[Mapping[int, str]] = (),
) -> FitState:
    """Sweep until the plan is met or the runner is stopped."""
    stop = runner.stop
    checkpoint = None if options.checkpoint is None else Checkpoint(options.checkpoint, state)
    if state.num_sweeps < state.planned_sweeps and installed_software() not in state.software:
        state = replace(state, software=(*state.software, installed_software()))
    runner.load(state.chains)
    done, records = state.num_sweeps, list[tuple[int, list[Record]]]()
    saved_at = time.monotonic()

    def caught_up(state: FitState, *, goes_on: bool = False) -> FitState:
        state = replace(state, history=state.history.extended(records), num_sweeps=done)
        records.clear()
        release_memory(state.structure.layout)
        savers = shard_savers(runner) if goes_on else []
        if savers and checkpoint is not None and checkpoint.save_shards(state, savers):
            return state  # whose chains stay those of the checkpoint's file
        state = replace(state, chains=tuple(runner.chains()))
        if checkpoint is not None:
            checkpoint.save(state)
        return state

    def settled() -> bool:
        new = [[record["log_joint"] for record in by_chain] for _, by_chain in records]
        log_joints = np.column_stack([state.history.variables["log_joint"], *new])
        return has_settled(log_joints, state.structure.layout, done)

    bar = tqdm(total=state.planned_sweeps, initial=done, unit="sweep", disable=not options.progress)
    with bar, runner.same_threads() if isinstance(runner, Threads) else nullcontext():
        while done < state.planned_sweeps and not stop.is_set():
            release_memory(state.structure.layout)
            segment = _next_segment(state, done, options, runner)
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
                        replace(state, num_sweeps=sweep), observations, options, stop, show, names
                    )
                best = (
                    max(each.record["log_joint"] for each in observations) / state.corpus.num_tokens
                )
                bar.set_postfix_str(f"log joint per token {best:.4f}", refresh=False)
            done = segment.last
            bar.update(segment.last - segment.first)
            if state.options.until and done % CHECK_EVERY == 0 and settled():
                state = replace(state, planned_sweeps=done)
            due = options.checkpoint is not None and done % options.checkpoint_step == 0
            if options.checkpoint_every is None:  # or a small fit would mostly be saving itself
                due &= time.monotonic() - saved_at >= _SECONDS_BETWEEN_CHECKPOINTS
            if due and done < state.planned_sweeps:
                state, saved_at = caught_up(state, goes_on=True), time.monotonic()
    state = caught_up(state)
    if done < state.planned_sweeps:
        holder = "the fit"
        if checkpoint is not None and checkpoint.interim != checkpoint.path:
            holder = f"{checkpoint.path} is as it was; {checkpoint.interim}"
        warn(
            f"interrupted after {done:,} of {state.planned_sweeps:,} sweeps; {holder} holds them, "
            "and can be resumed",
            InterruptedWarning,
        )
    return state


def _next_segment(
    state: FitState, done: int, options: ProcessOptions, runner: Threads | Remote
) -> Segment:
    sweeps = runner.token_draws // (state.corpus.num_tokens * min(len(state.chains), 2))
    ends = [state.planned_sweeps, done + min(max(sweeps, 1), _LONGEST_SEGMENT)]
    if options.checkpoint is not None:
        ends.append((done // options.checkpoint_step + 1) * options.checkpoint_step)
    if state.options.until:
        ends.append((done // CHECK_EVERY + 1) * CHECK_EVERY)
    if options.monitors:
        ends.append(
            (done // state.options.record_every + runner.records_between_monitors)
            * state.options.record_every
        )
    return Segment(
        done,
        min(ends),
        state.options.record_every,
        tuple(state.options.keep),
        snapshots=bool(options.monitors),
        has_sums=True,
        moves=state.moves,
        continues=min(ends) < state.planned_sweeps,
    )


def _monitor(
    state: FitState,
    observations: Iterable[Observation],
    options: ProcessOptions,
    stop: threading.Event,
    show: Show,
    names: Sequence[Mapping[int, str]],
) -> None:
    """Add the monitors' values to each chain's record."""
    reserved = (*RESERVED_NAMES, *state.structure.axis_labels())
    for number, observation in enumerate(observations):
        assert observation.chain is not None
        alone = replace(state.with_chains([observation.chain]), reference_chain=None)
        if names:
            alone = replace(alone, topic_names=names[number], named_chain=None)
        shown = show(alone, observation.counts)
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


@contextmanager
def _stoppable(checkpoint: StrPath | None) -> Iterator[threading.Event]:
    """Reserve a run's checkpoint, and yield the flag that asks the run to stop.

    The first Ctrl-C only sets the flag. With a checkpoint, so do SIGTERM and SIGHUP, which then
    take their usual course once the run is saved.
    """
    stop, endings, process = threading.Event(), list[int](), os.getpid()

    def interrupt(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    def end(number: int, _: object) -> None:  # every time, since `timeout` sends its signal twice
        if os.getpid() != process:  # an executor forked this worker during the run
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        stop.set()
        endings.append(number)

    handlers: dict[signal.Signals, Any] = {}
    if threading.current_thread() is threading.main_thread():
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            handlers[signal.SIGINT] = interrupt
        for number in _ENDINGS if checkpoint is not None else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                handlers[number] = end
    try:
        with ExitStack() as stack:
            if checkpoint is not None:
                check_checkpoint(checkpoint)
                stack.enter_context(reserved(checkpoint))
            for number, handler in handlers.items():
                stack.callback(signal.signal, number, signal.signal(number, handler))
            yield stop
    finally:
        if endings:
            signal.raise_signal(endings[0])
