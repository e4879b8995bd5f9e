"""``crosstopic update``."""

from argparse import Namespace

from crosstopic.cli import inputs, zoo
from crosstopic.cli.arguments import groups
from crosstopic.cli.commands.fit import print_summary, resumable
from crosstopic.cli.options import claim, given, only_with
from crosstopic.inference import load


def run(args: Namespace) -> None:
    """Add documents to a fit, and save the result."""
    settings = (*groups.MODEL, *groups.ENCODER, *groups.LEXICON, "--source", "--target")
    only_with(args, settings, "--model")
    claim(args, args.out, fit=True)
    if args.model:
        zoo.check_single_model(args, args.model)
    earlier, documents = load(args.run), inputs.documents_of(args, args.files, args.split)
    options = given(args, "--sweeps") | inputs.corpus_options(args, documents)
    if args.model:
        languages = list(dict.fromkeys([*earlier.corpus.languages, *documents["lang"]]))
        resources = inputs.lexicon_of(args), inputs.encoder_of(args)
        options["model"] = zoo.model_of(args, args.model, earlier.num_topics, languages, *resources)
    with zoo.running_options(args) as running, resumable(args.out):
        result = earlier.update(documents, checkpoint=args.out, **options, **running)
    print_summary(args, result)
