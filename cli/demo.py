"""Fit and analyse a small synthetic corpus in six languages. It needs no files and no download."""

import argparse
import shlex
from pathlib import Path

from crosstopic.cli.console import note, progress
from crosstopic.cli.outputs import claim_folder, output, path
from crosstopic.cli.topics import topic_lines, topic_records

_FOLDER = Path("crosstopic-demo")
_FILES = ("synthetic.jsonl", "synthetic.fit", "report.html")
_MARK = b'{"id":"synthetic-'
_ABOUT = """\
This corpus is SYNTHETIC: words drawn at random from translated lists, and not real text. Its
{size} training documents are linked across six languages. PLTM gets no dictionary, so the links
alone line these topics up.
"""
_NEXT = """
Open the report in a browser: {report}

Try the other commands on the same files:
  crosstopic infer {fit} {documents} --split test --out shares.csv
  crosstopic compare {documents} --keep-lang en,de --topics 10 --sweeps 200"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add, what = parser.add_argument, "for the documents, the fit and the report"
    add("--out", type=path, default=_FOLDER, metavar="FOLDER", help=f"{what} (default: {_FOLDER})")
    add("--overwrite", action="store_true", help="replace files there that are no earlier demo's")


def run(args: argparse.Namespace) -> None:
    """Run the command."""
    files = {
        name: args.out / each
        for name, each in zip(("documents", "fit", "report"), _FILES, strict=True)
    }
    claim_folder(args.out, _FILES, replace=args.overwrite or _is_ours(files["documents"]))
    from crosstopic.analysis import report
    from crosstopic.corpus import Corpus, sample_documents, sample_lexicon
    from crosstopic.inference import fit
    from crosstopic.models import PLTM

    documents = sample_documents()
    with output(files["documents"]) as file:
        documents.to_json(file, orient="records", lines=True, force_ascii=False)
    parts = dict(list(documents.groupby("split")))
    train = parts.pop("train")
    print(_ABOUT.format(size=len(train)), flush=True)
    note(args, "sampling; the first run also compiles the sampler, which takes a while")
    # Eight themes, praise and blame. A document has few of them, so α is small.
    model = PLTM(10, alpha=0.3, beta=0.1)
    result = fit(model, Corpus(train), checkpoint=files["fit"], progress=progress(args))
    print("\n".join(topic_lines(topic_records(result, 5))), flush=True)
    note(args, "measuring, and drawing the report")
    title = "Demo: PLTM on a synthetic corpus"
    report(result, files["report"], pairs=sample_lexicon(), title=title, **parts)
    print(_NEXT.format_map({name: shlex.quote(str(file)) for name, file in files.items()}))


def _is_ours(documents: Path) -> bool:
    if not documents.is_file():
        return False
    with documents.open("rb") as file:
        return file.read(len(_MARK)) == _MARK
