"""``crosstopic analyze``."""

import textwrap
from argparse import Namespace
from typing import Any

from crosstopic.analysis.internal import as_json, measures_record, take_measures, write_report
from crosstopic.cli import inputs
from crosstopic.cli.arguments.groups import READING
from crosstopic.cli.console import note, printable
from crosstopic.cli.options import claim, given, only_with, refuse
from crosstopic.cli.subsets import covariate_options
from crosstopic.inference import load


def run(args: Namespace) -> None:
    """Print the findings on a fit, and write any report."""
    if args.out is None:
        refuse(args, ["--title", "--words", "--examples"], "applies only to a report; add --out")
    only_with(args, ["--labels"], "--test")
    only_with(args, READING, "--reference", "--test")
    claim(args, args.out)
    result = load(args.run)
    options = given(args, "--source", "--target", "--labels", "--chain", "--delta", "--seed")
    options |= given(args, "--formula", "--cluster") | covariate_options(args, result)
    options |= {"encoder": inputs.encoder_of(args)}
    options |= inputs.held_out_documents(args) | {"pairs": inputs.lexicon_of(args)}
    note(args, "measuring")
    found = take_measures(result, in_training=bool(args.json), **options)
    if args.out is not None:
        write_report(found, args.out, **given(args, "--title", "--words", "--examples"))
    facts = measures_record(found)
    print(as_json(facts) if args.json else _in_words(facts, found.notes["adaptation"]), flush=True)
    if args.out is not None:
        note(args, f"wrote {args.out}; open it in a browser")
        if args.examples != 0:
            note(args, "it shows example documents; --examples 0 leaves out all their ids and text")


def _in_words(facts: dict[str, Any], on_the_bound: list[str]) -> str:
    """Return the leading findings, and the notes but for those on a bound that is not shown."""
    paragraphs = []
    for each in facts["findings"]:
        if each["leading"]:
            lines = [each["detail"], *(f"Next: {step}" for step in each["next_steps"])]
            body = (_wrapped(line, "  ") for line in lines)
            paragraphs.append("\n".join([_wrapped(each["headline"], ""), *body]))
    notes = [line for line in facts["notes"] if line not in on_the_bound or line.startswith("No ")]
    return "\n\n".join([*paragraphs, *(_wrapped(f"Note: {line}", "") for line in notes)])


def _wrapped(text: str, indent: str) -> str:
    return textwrap.indent(textwrap.fill(printable(text), 96), indent)
