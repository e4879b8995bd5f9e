"""Fit a topic model to documents, and save it.

The fit is saved as it goes. Ctrl-C keeps the sweeps done so far, and the same command with
--resume goes on from the last save, with the draws of an unbroken run.
"""

import argparse
import shlex
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crosstopic.cli import inputs, modelling, values
from crosstopic.cli.console import UsageError, as_json, note
from crosstopic.cli.modelling import STARTS
from crosstopic.cli.outputs import claim_file, path

if TYPE_CHECKING:
    from crosstopic.corpus import Corpus
    from crosstopic.inference import Fit

_SETTINGS = (
    *("model", "topics", "chains", "seed", "init", "record_every", "split", "lexicon", "source"),
    *inputs.READER_OPTIONS,
    *inputs.CORPUS_OPTIONS,
    *inputs.LEXICON_OPTIONS,
    *modelling.MODEL_OPTIONS,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("files", nargs="*", type=path, metavar="FILE", help="files or folders of documents")
    add("--out", type=path, required=True, metavar="RUN", help="the one file that holds the fit")
    add("--json", action="store_true", help="print the summary as JSON")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--overwrite", action="store_true", help="replace what is at --out")
    add(
        "--resume",
        action="store_true",
        help="go on from --out, if it exists, up to --sweeps in all or as first planned",
    )
    model = parser.add_argument_group("model")
    model.add_argument("--model", choices=modelling.MODELS, help="(default: pltm)")
    model.add_argument(
        "--topics", type=values.count, metavar="K", help=f"(default: {modelling.DEFAULT_TOPICS})"
    )
    modelling.add_model_options(model)
    model.add_argument("--source", metavar="CODE", help="softlink: the language to borrow from")
    inputs.add_lexicon_options(parser, "for the models that take one")
    add = modelling.add_sampling_options(parser, chains=4).add_argument
    add(
        "--init",
        type=_start,
        metavar="START",
        help=f"{', '.join(STARTS)} or a saved fit (default: auto)",
    )
    every: dict[str, Any] = {"type": values.count, "metavar": "N"}
    add("--record-every", help="sweeps between draws of the trace (default: 10)", **every)
    add("--checkpoint-every", help="sweeps between saves (default: 100)", **every)
    add("--trace-cvl", action="store_true", help="record the mean CVL in the trace")
    inputs.add_reader_options(parser)
    inputs.add_corpus_options(parser)


def run(args: argparse.Namespace) -> None:
    """Run the command."""
    resuming = args.resume and args.out.exists()
    _check_arguments(args, resuming)
    from crosstopic.corpus.internal import InterruptedWarning
    from crosstopic.inference import fit, load

    with modelling.running_options(args) as options, warnings.catch_warnings():
        warnings.simplefilter("ignore", InterruptedWarning)  # said below, with what to do
        options |= {"checkpoint": args.out, **values.given(args, ["checkpoint_every"])}
        if args.trace_cvl:
            from crosstopic.analysis import cvl_monitor

            options["monitors"] = [cvl_monitor()]
        if resuming:
            result = _resume(args, load(args.out), options)
        else:
            options |= _settings(args)
            model, corpus = _model_and_corpus(args)
            note(args, f"sampling {corpus.num_tokens:,} tokens in {len(corpus):,} documents")
            result = fit(model, corpus, **options)
            if args.alpha is None and not args.sample_priors:
                _note_a_heavy_alpha(args, result)
    if result.num_sweeps < result.planned_sweeps:
        raise KeyboardInterrupt(
            f"interrupted after {result.num_sweeps:,} of {result.planned_sweeps:,} sweeps, which "
            f"are saved; go on with: crosstopic fit --resume --out {shlex.quote(str(args.out))}"
        )
    print_summary(args, result)


def print_summary(args: argparse.Namespace, result: "Fit") -> None:
    """Describe a fit that was just saved."""
    facts = {
        "model": result.model_name,
        "num_topics": result.num_topics,
        "num_chains": result.num_chains,
        "num_sweeps": result.num_sweeps,
        "num_documents": len(result.corpus),
        "num_tokens": result.corpus.num_tokens,
        "num_words": {lang: len(words) for lang, words in result.corpus.vocabulary.items()},
        "log_joint": result.log_joint,
        "best_chain": result.best_chain,
        "parameters": result.parameters(),
    }
    print(as_json(facts) if args.json else result.summary())
    note(args, f"saved; read it with: crosstopic topics {shlex.quote(str(args.out))}")


def _note_a_heavy_alpha(args: argparse.Namespace, result: "Fit") -> None:
    """Say so if the default α outweighs a document's own tokens, which blurs the topics."""
    from crosstopic.inference.internal import chain_view

    view = chain_view(result)
    total = view.structure.alpha(view.chain.values).sum()
    length = result.corpus.num_tokens / (view.layout.tokens.lengths > 0).sum()
    if total > 1.001 * length:  # some defaults equal it
        note(
            args,
            f"the default alpha sums to {total:.3g}, more than a document's {length:.3g} tokens on "
            "average; for sharper topics, add --sample-priors or a smaller --alpha",
        )


def _start(text: str) -> str | Path:
    return text if text in STARTS else path(text)


def _check_arguments(args: argparse.Namespace, resuming: bool) -> None:
    if not args.files:
        if not resuming:
            cause = f"{args.out}: no such file to resume, so " if args.resume else ""
            raise UsageError(f"{cause}give the files of documents to fit")
        values.refuse(args, _SETTINGS, "cannot change on --resume; leave it out")
    if args.out.is_file() and not (args.overwrite or args.resume):
        raise UsageError(
            f"{args.out}: exists already; add --resume to go on, or --overwrite to replace it"
        )
    start = args.init if isinstance(args.init, Path) else None
    claim_file(args.out, [*inputs.files_of(args), start], replace=True)
    name = args.model or "pltm"
    modelling.check_model_options(args, [name])
    if not modelling.takes_lexicon(name):
        values.refuse(args, ["lexicon"], f"does not apply to {name}; choose another --model")
    if name != "softlink":
        values.refuse(args, ["source"], f"does not apply to {name}")
    elif args.init in STARTS:
        raise UsageError(f"--init {args.init} does not apply to softlink, which has its own start")


def _settings(args: argparse.Namespace) -> dict[str, Any]:
    from crosstopic.inference import load

    init = load(args.init) if isinstance(args.init, Path) else args.init or "auto"
    return modelling.sampling_options(args) | {"init": init}


def _model_and_corpus(args: argparse.Namespace) -> tuple[Any, "Corpus"]:
    from crosstopic.corpus import Corpus

    documents = inputs.documents_of(args, args.files, args.split)
    if args.split is None:
        inputs.warn_of_split(documents, "test", "are fitted too; --split train would hold them out")
    corpus = Corpus(documents, **inputs.corpus_options(args, documents))
    if args.trace_cvl and len(corpus.languages) < 2:
        raise UsageError("--trace-cvl needs two languages")
    name, num_topics = args.model or "pltm", args.topics or modelling.DEFAULT_TOPICS
    lexicon = inputs.lexicon_of(args)
    return modelling.model_of(args, name, num_topics, corpus.languages, lexicon), corpus


def _resume(args: argparse.Namespace, earlier: "Fit", options: dict[str, Any]) -> "Fit":
    from crosstopic.inference.internal import changed_setting

    settings = _settings(args)
    goal = settings.pop("num_sweeps", earlier.planned_sweeps)
    if goal < earlier.num_sweeps:
        raise UsageError(
            f"{args.out}: has {earlier.num_sweeps:,} sweeps already, and --sweeps is the total"
        )
    if args.files and (change := changed_setting(earlier, *_model_and_corpus(args), **settings)):
        raise UsageError(
            f"{args.out}: cannot resume, since {change}; repeat the first command, or start anew "
            "with --overwrite"
        )
    if goal == earlier.planned_sweeps == earlier.num_sweeps:
        note(args, f"all {goal:,} sweeps are done; a larger --sweeps would go on")
        return earlier
    note(args, f"resuming after {earlier.num_sweeps:,} of {goal:,} sweeps")
    return earlier.resume(goal - earlier.num_sweeps, **options)
