"""``crosstopic experiment``."""

import inspect
from argparse import Namespace
from collections.abc import Container

from crosstopic.analysis import experiments
from crosstopic.analysis.internal import as_json
from crosstopic.cli import inputs, zoo
from crosstopic.cli.arguments.commands import PROTOCOL
from crosstopic.cli.arguments.fit_options import DRAWS
from crosstopic.cli.console import note
from crosstopic.cli.options import claim, given, name_of, refuse
from crosstopic.corpus import CrosstopicError, read_lexicon
from crosstopic.corpus.internal import make_folder
from crosstopic.models.internal import catalogue


def run(args: Namespace) -> None:
    """Run an experiment with the options that its function takes."""
    function = getattr(experiments, args.name)
    takes = inspect.signature(function).parameters
    default = takes["model"].default
    name = args.model or {kind: name for name, kind in catalogue.ZOO.items()}[type(default)]
    _check_arguments(args, name, takes)
    for file in experiments.Experiment._file_names(args.name):
        claim(args, make_folder(args.out) / file)
    with zoo.running_options(args) as options:
        documents, lexicon = inputs.documents_of(args, args.files), inputs.lexicon_of(args)
        size, languages = args.topics or default.num_topics, list(documents.lang.unique())
        options["model"] = zoo.model_of(args, name, size, languages, lexicon)
        options |= given(args, *PROTOCOL, *DRAWS, "--source")
        options |= inputs.held_out_documents(args) | inputs.corpus_options(args, documents)
        if "lexicon" in takes:
            options["lexicon"] = lexicon
        if args.ontology:
            options["ontology"] = read_lexicon(*args.ontology)
        if args.target and "targets" in takes:
            options["targets"] = args.target
        elif args.target:
            options["target"] = args.target[0]
        note(args, f"running the experiment {args.name}")
        found = function(documents, out=args.out, **options)
    print(as_json({"sizes": found.sizes, "findings": found.findings}) if args.json else found)
    note(args, f"wrote the tables and the figure into {args.out}")


def _check_arguments(args: Namespace, model: str, takes: Container[str]) -> None:
    why = f"does not apply to the experiment {args.name}"
    optional = (*PROTOCOL, "--reference", "--test")
    refuse(args, [flag for flag in optional if name_of(flag) not in takes], why)
    if args.name == "ratings":
        refuse(args, ["--model"], why)
    if "targets" not in takes and len(args.target or ()) > 1:
        raise CrosstopicError(f"the experiment {args.name} takes one --target")
    if args.name == "downsampling" and not args.lexicon:
        raise CrosstopicError("the experiment downsampling needs a --lexicon")
    if "lexicon" not in takes and not zoo.takes_lexicon(model):
        refuse(args, ["--lexicon"], f"{why} with {model}")
    zoo.check_model_options(args, model)
