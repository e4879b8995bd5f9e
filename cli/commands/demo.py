"""``crosstopic demo``."""

import shlex
from argparse import Namespace
from pathlib import Path

from crosstopic.analysis import report
from crosstopic.analysis.internal import topic_records
from crosstopic.cli.commands.topics import topic_lines
from crosstopic.cli.console import note, progress
from crosstopic.cli.options import claim
from crosstopic.corpus import Corpus, sample_documents, sample_lexicon
from crosstopic.corpus.internal import make_folder, writing
from crosstopic.inference import fit
from crosstopic.models import PLTM

_FILES = {"documents": "synthetic.jsonl", "fit": "synthetic.fit", "report": "report.html"}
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


def run(args: Namespace) -> None:
    """Fit the sample, print its topics and write its report."""
    files = {name: make_folder(args.out) / each for name, each in _FILES.items()}
    for target in files.values():
        claim(args, target, replace=_is_ours(files["documents"]))
    documents = sample_documents()
    with writing(files["documents"]) as file:
        documents.to_json(file, orient="records", lines=True, force_ascii=False)
    parts = dict(list(documents.groupby("split")))
    train = parts.pop("train")
    print(_ABOUT.format(size=len(train)), flush=True)
    note(args, "sampling; the first run also compiles the sampler, which takes a while")
    # Eight themes, praise and blame. A document has few of them, so α is small.
    model = PLTM(10, alpha=0.3, beta=0.1)
    result = fit(model, Corpus(train), checkpoint=files["fit"], progress=progress(args))
    print("\n".join(topic_lines(topic_records(result, num_words=5))), flush=True)
    note(args, "measuring, and drawing the report")
    title = "Demo: PLTM on a synthetic corpus"
    report(result, files["report"], pairs=sample_lexicon(), title=title, **parts)
    print(_NEXT.format_map({name: shlex.quote(str(file)) for name, file in files.items()}))


def _is_ours(documents: Path) -> bool:
    if not documents.is_file():
        return False
    with documents.open("rb") as file:
        return file.read(len(_MARK)) == _MARK
