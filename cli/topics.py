"""Show a fit's topics, with the languages side by side.

A supervised fit lists them by eta, the response that a topic predicts.
"""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from crosstopic.cli import inputs, values
from crosstopic.cli.console import as_json, side_by_side, width_of
from crosstopic.cli.outputs import add_output_options, claim, output

if TYPE_CHECKING:
    from crosstopic.inference import Fit

_LEGEND = """\
CVL is the chance that a top word falls into another topic than a top word in [{source}] does.
A low CVL marks a tight topic. Whether anything transferred is for `crosstopic analyze` to say."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    inputs.add_fit_argument(parser)
    add = parser.add_argument
    add("--words", type=values.count, default=10, metavar="N", help="for each topic (default: 10)")
    add(
        "--lang",
        type=values.listed(str),
        action="extend",
        metavar="CODES",
        help="the languages to show, as in en,de; CVL compares each with the first",
    )
    add("--json", action="store_true", help="write JSON")
    add_output_options(parser, "(default: standard output)")


def run(args: argparse.Namespace) -> None:
    """Run the command."""
    claim(args, [args.run])
    from crosstopic.inference import load

    records = topic_records(load(args.run), args.words, args.lang, args.chain)
    as_data = args.json or (args.out and args.out.suffix == ".json")
    with output(args.out) as file:
        print(as_json(records) if as_data else "\n".join(topic_lines(records)), file=file)


def topic_records(
    result: "Fit", num_words: int, languages: list[str] | None = None, chain: int | None = None
) -> list[dict[str, Any]]:
    """Return each topic's share of the tokens, its words and CVL by language, and any η."""
    from crosstopic.analysis import transfer_by_topic
    from crosstopic.inference.internal import chain_view, language_position

    view, known = chain_view(result, chain), result.corpus.languages
    shown = dict.fromkeys(known[language_position(result, lang)] for lang in languages or known)
    with_words = [lang for lang in shown if result.corpus.vocabulary[lang]]
    losses = {
        lang: transfer_by_topic(result, source=with_words[0], target=lang, chain=chain)["cvl"]
        for lang in with_words[1:]
    }
    shares = view.language_topic_counts().sum(axis=0) / result.corpus.num_tokens
    supervised = view.structure.response is not None
    table = (result.coefficients if supervised else result.top_words)(num_words, chain)
    effects = table.iloc[:, : -len(known)]  # by position, since `sd` is also a language
    words = table.iloc[:, -len(known) :]
    return [
        {
            "topic": topic,
            "share": shares[topic],
            **effects.loc[topic].to_dict(),
            "words": {lang: words.at[topic, lang] for lang in shown},
            "cvl": {lang: loss.get(topic) for lang, loss in losses.items()},
        }
        for topic in table.index
    ]


def topic_lines(records: list[dict[str, Any]]) -> Iterator[str]:
    """Yield a block for each topic: a column for each language, of one width in all blocks."""
    blocks = [
        [
            [_heading(lang, record["cvl"].get(lang)), *words]
            for lang, words in record["words"].items()
        ]
        for record in records
    ]
    widths = [
        max(width_of(cell) for column in columns for cell in column)
        for columns in zip(*blocks, strict=True)
    ]
    for record, columns in zip(records, blocks, strict=True):
        title = f"Topic {record['topic']}: {record['share']:.1%} of the tokens"
        if "eta" in record:
            title += ", eta {eta:.3g} (90%: {lower:.3g} to {upper:.3g})".format_map(record)
        yield title
        yield from side_by_side(columns, widths)
    if losses := records[0]["cvl"]:
        yield _LEGEND.format(
            source=next(each for each in records[0]["words"] if each not in losses)
        )


def _heading(lang: str, loss: float | None) -> str:
    return f"[{lang}]" if loss is None else f"[{lang}] CVL {loss:.2f}"
