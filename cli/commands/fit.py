"""``crosstopic fit``."""

import shlex
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from crosstopic.analysis import cvl_monitor
from crosstopic.analysis.internal import as_json, fit_record
from crosstopic.cli import inputs, zoo
from crosstopic.cli.arguments import groups
from crosstopic.cli.arguments.fit_options import DRAWS
from crosstopic.cli.console import note
from crosstopic.cli.options import claim, given, refuse
from crosstopic.cli.signals import Terminated
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import (
    InterruptedWarning,
    collected_warnings,
    is_held_out,
    metadata_of,
)
from crosstopic.inference import Fit, fit, load
from crosstopic.inference.internal import changed_setting, fit_state, is_settled, latest_checkpoint
from crosstopic.models.internal import catalogue

_FIXED_ON_RESUME = (
    *(flag for flag in DRAWS if flag not in ("--sweeps", "--sampler", "--until")),
    *("--model", "--topics", "--source", "--target", "--drop-text"),
    *(groups.SPLIT | groups.READING | groups.PREPROCESSING | groups.LEXICON | groups.MODEL),
    *groups.ENCODER,
)


def run(args: Namespace) -> None:
    """Fit a model, or go on with a saved fit."""
    resuming = args.resume and latest_checkpoint(args.out).exists()
    _check_arguments(args, resuming)
    settings = given(args, *DRAWS)
    if isinstance(args.init, Path):
        settings["init"] = load(args.init)
    with zoo.running_options(args) as options, resumable(args.out):
        options |= {"checkpoint": args.out, "monitors": [cvl_monitor()] if args.trace_cvl else []}
        result = (_resume if resuming else _start)(args, settings, options)
    print_summary(args, result)


def print_summary(args: Namespace, result: Fit) -> None:
    """Describe a fit that was just saved."""
    print(as_json(fit_record(result)) if args.json else result.summary())
    note(args, f"saved; read it with: crosstopic topics {shlex.quote(str(args.out))}")


@contextmanager
def resumable(out: Path) -> Iterator[None]:
    """End the command if the run was stopped early, and say how to go on."""
    ending = KeyboardInterrupt()
    with collected_warnings(InterruptedWarning) as stops:
        try:
            yield
        except Terminated as terminated:
            if not stops:
                raise
            ending = terminated
    if stops:
        ending.args = (f"{stops[0]} with: crosstopic fit --resume --out {shlex.quote(str(out))}",)
        raise ending


def _check_arguments(args: Namespace, resuming: bool) -> None:
    if not args.files:
        if not resuming:
            cause = f"{args.out}: no such file to resume, so " if args.resume else ""
            raise CrosstopicError(f"{cause}give the files of documents to fit")
        refuse(args, _FIXED_ON_RESUME, "cannot change on --resume; leave it out")
    claim(args, args.out, replace=resuming, fit=True)
    zoo.check_single_model(args, args.model or catalogue.DEFAULT_MODEL)


def _model_and_corpus(args: Namespace) -> tuple[Any, Corpus]:
    if args.drop_text:
        corpus = inputs.corpus_without_text(args)
    else:
        documents = inputs.documents_of(args, args.files, args.split)
        corpus = Corpus(documents, **inputs.corpus_options(args, documents))
    if len(corpus.languages) < 2:
        refuse(args, ["--trace-cvl"], "needs two languages")
    name, size = args.model or catalogue.DEFAULT_MODEL, args.topics or catalogue.DEFAULT_TOPICS
    name = zoo.chosen_model(args, name, metadata_of(corpus))
    resources = inputs.lexicon_of(args), inputs.encoder_of(args)
    return zoo.model_of(args, name, size, corpus.languages, *resources), corpus


def _start(args: Namespace, settings: dict[str, Any], options: dict[str, Any]) -> Fit:
    model, corpus = _model_and_corpus(args)
    note(args, f"sampling {corpus.num_tokens:,} tokens in {len(corpus):,} documents")
    if held_out := is_held_out(metadata_of(corpus)).sum():
        choice = "--split train would leave them for testing"
        note(args, f"{held_out:,} have another split, and give only their text; {choice}")
    return fit(model, corpus, **settings, **options)


def _resume(args: Namespace, settings: dict[str, Any], options: dict[str, Any]) -> Fit:
    if (saved := latest_checkpoint(args.out)) != args.out:
        note(args, f"going on with {saved}, which replaces {args.out} once it is finished")
    earlier = load(saved)
    if "cvl" in fit_state(earlier).history.variables:
        options["monitors"] = [cvl_monitor()]
    goal = settings.pop("num_sweeps", earlier.planned_sweeps)
    if goal < earlier.num_sweeps:
        raise CrosstopicError(
            f"{saved}: has {earlier.num_sweeps:,} sweeps already, and --sweeps is the total"
        )
    if args.files:
        model, corpus = _model_and_corpus(args)
        if change := changed_setting(earlier, model, corpus, **settings):
            raise CrosstopicError(
                f"{saved}: cannot resume, since {change}; repeat the first command, leave the "
                "files out to go on as before, or start anew with --overwrite"
            )
    finished = earlier.num_sweeps == earlier.planned_sweeps
    until = args.until if finished else args.until or fit_state(earlier).options.until
    if until and finished and is_settled(earlier):
        note(args, f"the chains have settled after {earlier.num_sweeps:,} sweeps")
        return earlier
    if goal == earlier.planned_sweeps == earlier.num_sweeps:
        note(args, f"all {goal:,} sweeps are done; a larger --sweeps would go on")
        return earlier
    note(args, f"resuming after {earlier.num_sweeps:,} of {goal:,} sweeps")
    return earlier.resume(goal - earlier.num_sweeps, until=until, sampler=args.sampler, **options)
