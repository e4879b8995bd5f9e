"""``crosstopic demo``."""

import hashlib
import shlex
from argparse import Namespace
from pathlib import Path

from crosstopic.analysis import report
from crosstopic.analysis.internal import topic_records
from crosstopic.cli.commands.topics import topic_lines
from crosstopic.cli.console import note, progress
from crosstopic.cli.options import claim
from crosstopic.corpus import Corpus, sample_documents, sample_lexicon
from crosstopic.corpus.internal import InterruptedWarning, collected_warnings, make_folder, writing
from crosstopic.inference import fit
from crosstopic.models import PLTM

_FILES = {"documents": "synthetic.jsonl", "fit": "synthetic.fit", "report": "report.html"}
_CHECKSUMS = ".demo-checksums"  # of the files as the demo wrote them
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
    for name, target in files.items():
        replace = _is_unchanged(target) or (args.overwrite and _is_sample(target))
        claim(args, target, replace=bool(replace), fit=name == "fit")
    documents = sample_documents()
    with writing(files["documents"]) as file:
        documents.to_json(file, orient="records", lines=True, force_ascii=False)
    _record(files["documents"])
    parts = dict(list(documents.groupby("split")))
    train = parts.pop("train")
    print(_ABOUT.format(size=len(train)), flush=True)
    note(args, "sampling; the first run also compiles the sampler, which takes a while")
    model = PLTM(10)  # eight themes, praise and blame
    with collected_warnings(InterruptedWarning) as stops:
        result = fit(model, Corpus(train), progress=progress(args))
    if stops:
        raise KeyboardInterrupt
    result.save(files["fit"])
    _record(files["fit"])
    print("\n".join(topic_lines(topic_records(result, num_words=5))), flush=True)
    note(args, "measuring, and drawing the report")
    title = "Demo: PLTM on a synthetic corpus"
    report(result, files["report"], pairs=sample_lexicon(), title=title, **parts)
    _record(files["report"])
    print(_NEXT.format_map({name: shlex.quote(str(file)) for name, file in files.items()}))


def _is_sample(path: Path) -> bool:
    """Tell the demo's documents, which no other command may replace."""
    return path.is_file() and path.read_bytes().startswith(b'{"id":"synthetic-')


def _is_unchanged(path: Path) -> bool:
    return path.is_file() and _checksum(path) in _checksums(path.parent)


def _record(path: Path) -> None:
    others = [line for line in _checksums(path.parent) if not line.endswith(path.name)]
    with writing(path.parent / _CHECKSUMS) as file:
        file.writelines(f"{line}\n" for line in [*others, _checksum(path)])


def _checksums(folder: Path) -> list[str]:
    record = folder / _CHECKSUMS
    return record.read_text("utf-8", "replace").splitlines() if record.is_file() else []


def _checksum(path: Path) -> str:
    return f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}"
