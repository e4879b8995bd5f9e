"""Repeat an experiment of Hao and Paul, or Boyd-Graber's table of ratings, on your documents.

The defaults are the authors' protocol. Each experiment writes tidy CSV files and its figure.
"""

import argparse
import inspect
from typing import Any

from crosstopic.cli import inputs, modelling, values
from crosstopic.cli.console import UsageError, as_json, note
from crosstopic.cli.outputs import add_output_options, claim_folder, path

EXPERIMENTS = ("sampling", "downsampling", "entropy", "downstream", "ratings")
# An experiment takes those of these options that its function has.
_OWN = (
    "cardinality",
    "measure_at",
    "rates",
    "labels",
    "test_sweeps",
    "target_documents",
    "num_seeds",
)
_ENDINGS = (".csv", ".png", "_sizes.csv", "_findings.csv", "_map.csv", "_map.png")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("name", choices=EXPERIMENTS, metavar="NAME", help=", ".join(EXPERIMENTS))
    add("files", nargs="+", type=path, metavar="FILE", help="files or folders of documents")
    add_output_options(parser, "for the tables and the figures", required=True, metavar="FOLDER")
    add("--json", action="store_true", help="print the sample sizes and the findings as JSON")
    model = parser.add_argument_group("model")
    model.add_argument("--model", choices=modelling.MODELS, help="(default: pltm; ratings: mlslda)")
    model.add_argument(
        "--topics", type=values.count, metavar="K", help="(default: 50; ratings: 25)"
    )
    modelling.add_prior_options(model)
    inputs.add_lexicon_options(parser, "for downsampling, ratings, and the models that take one")

    add = parser.add_argument_group("experiment").add_argument
    count: dict[str, Any] = {"type": values.count, "metavar": "N"}
    add("--source", metavar="CODE", help="the language that knowledge comes from (default: first)")
    add("--target", type=values.listed(str), metavar="CODES", help="(default: each other one)")
    add("--cardinality", help="top words of each topic and language (default: 5)", **count)
    add(
        "--measure-at",
        type=values.listed(values.count),
        metavar="SWEEPS",
        help="sampling, downstream: when to measure, as in 1,10,100",
    )
    add("--rates", type=values.listed(values.share), metavar="X", help="downsampling: as in 0.5,1")
    add(
        "--labels", type=values.listed(str), metavar="NAMES", help="downstream: the classes to keep"
    )
    add("--test-sweeps", help="downstream, ratings: sweeps on the test documents", **count)
    add(
        "--ontology",
        type=path,
        action="append",
        metavar="FILE",
        help="ratings: a wordnet; repeatable",
    )
    add("--target-documents", help="ratings: rated ones to train on (default: 300)", **count)
    add("--num-seeds", help="ratings: repeats of each fit (default: 3)", **count)
    inputs.add_held_out_options(parser)
    modelling.add_grid_options(parser, chains="5; ratings: 4", start="random; ratings: auto")
    inputs.add_reader_options(parser, split=False)
    inputs.add_corpus_options(parser)


def run(args: argparse.Namespace) -> None:
    """Run the command."""
    from crosstopic.analysis import experiments
    from crosstopic.corpus import read_lexicon

    function = getattr(experiments, args.name)
    takes = inspect.signature(function).parameters
    name = _checked_model(args, takes)
    written = [args.name + ending for ending in _ENDINGS]
    claim_folder(args.out, written, inputs.files_of(args), replace=args.overwrite)
    with modelling.running_options(args) as options:
        documents, lexicon = inputs.documents_of(args, args.files), inputs.lexicon_of(args)
        size, languages = args.topics or takes["model"].default.num_topics, documents.lang.unique()
        options["model"] = modelling.model_of(args, name, size, list(languages), lexicon)
        if "lexicon" in takes:
            options["lexicon"] = lexicon
        if args.ontology:
            options["ontology"] = read_lexicon(*args.ontology)
        if args.target:
            options |= (
                {"targets": args.target} if "targets" in takes else {"target": args.target[0]}
            )
        options |= values.given(args, (*_OWN, "source", "init", "store"))
        options |= modelling.sampling_options(args) | inputs.held_out_documents(args)
        note(args, f"running the experiment {args.name}")
        found = function(
            documents, out=args.out, **options, **inputs.corpus_options(args, documents)
        )
    print(as_json({"sizes": found.sizes, "findings": found.findings}) if args.json else found)
    note(args, f"wrote the tables and the figure into {args.out}")


def _checked_model(args: argparse.Namespace, takes: Any) -> str:
    """Refuse the options that the experiment does not take, and return its model's name."""
    why = f"does not apply to the experiment {args.name}"
    optional = (*_OWN, "reference", "test", "ontology")
    values.refuse(args, (option for option in optional if option not in takes), why)
    if args.name == "ratings":
        values.refuse(args, ["model"], why)
        if len(args.target or ()) > 1:
            raise UsageError("the experiment ratings takes one --target")
    if args.name == "downsampling" and not args.lexicon:
        raise UsageError("the experiment downsampling needs a --lexicon")
    name: str = "mlslda" if args.name == "ratings" else args.model or "pltm"
    if "lexicon" not in takes and not modelling.takes_lexicon(name):
        values.refuse(args, ["lexicon"], f"{why} with {name}")
    modelling.check_model_options(args, [name])
    return name
