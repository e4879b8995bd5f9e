"""``crosstopic topics``."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from crosstopic.analysis.internal import as_json, topic_records
from crosstopic.cli.console import printable, side_by_side, width_of
from crosstopic.cli.options import claim, given, output
from crosstopic.inference.internal import NO_TEXT, load_topics

_LEGEND = """\
CVL is the chance that a top word falls into another topic than one of the source language does.
A low CVL marks a tight topic. Whether anything transferred is for `crosstopic analyze` to say."""


def run(args: Namespace) -> None:
    """Show a fit's topics."""
    claim(args, args.out)
    options = given(args, "--words", "--chain", "--by")
    records = topic_records(load_topics(args.run), args.lang, **options)
    as_data = args.json or (args.out and args.out.suffix == ".json")
    with output(args.out) as file:
        print(as_json(records) if as_data else "\n".join(topic_lines(records)), file=file)


def topic_lines(records: list[dict[str, Any]]) -> Iterator[str]:
    """Yield a block for each topic: a column for each language, of one width in all blocks."""
    blocks = [
        [
            [_heading(lang, record["cvl"].get(lang)), *(words or [NO_TEXT])]
            for lang, words in record["words"].items()
        ]
        for record in records
    ]
    widths = [
        max(width_of(cell) for column in columns for cell in column)
        for columns in zip(*blocks, strict=True)
    ]
    for record, columns in zip(records, blocks, strict=True):
        name = f" ({printable(record['name'])})" if "name" in record else ""
        title = f"Topic {record['topic']}{name}: {record['share']:.1%} of the tokens"
        if "stability" in record:
            title += f", stability {record['stability']:.2f}"
            title += "" if record["recurring"] else " (does not recur)"
        if "alignment" in record:
            title += f", alignment {record['alignment']}"
        if "eta" in record:
            title += ", eta {eta:.3g} (90%: {lower:.3g} to {upper:.3g})".format_map(record)
        if "label" in record:
            title += f" for {printable(str(record['label']))}"
        yield title
        yield from side_by_side(columns, widths)
    if "stability" in records[0]:
        yield "Stability says how alike the other chains found a topic, from 0 to 1."
    if "alignment" in records[0]:
        yield "Alignment says whether the languages share a topic; see `crosstopic alignment`."
    if records[0]["cvl"]:
        yield _LEGEND


def _heading(lang: str, loss: float | None) -> str:
    return f"[{lang}]" if loss is None else f"[{lang}] CVL {loss:.2f}"
