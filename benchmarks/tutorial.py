"""Run the tutorial's own commands on real reviews, and print what they print.

python benchmarks/tutorial.py DATA [--keep FOLDER]
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from crosstopic.corpus import read_documents

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"
REVIEWS = 1_500  # of each language


def commands():
    """Return the words of each command under "On real reviews"."""
    section = TUTORIAL.read_text(encoding="utf-8").partition("## On real reviews")[2]
    block = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    return [shlex.split(line) for line in block.replace("\\\n", " ").splitlines()]


def write_inputs(data, folder):
    for lang in ("en", "de"):
        reviews = read_documents(data / "corpora" / "webis-cls10" / f"{lang}.jsonl.gz")
        reviews = reviews[reviews.split == "train"].head(REVIEWS)
        table = reviews[["text"]].assign(stars=reviews.response.astype(int))
        table.to_csv(folder / f"{lang}.csv", index=False)
    shutil.copyfile(data / "lexicons" / "muse" / "en-de.dict.gz", folder / "en-de.dict.gz")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="a new folder for the files, fit and report")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.keep:
            options.keep.mkdir(parents=True)
        folder = options.keep or Path(scratch)
        write_inputs(options.data, folder)
        for words in commands():
            print(f"\n$ {shlex.join(words)}", flush=True)
            subprocess.run(
                [sys.executable, "-m", "crosstopic.cli", *words[1:]], cwd=folder, check=True
            )
    times = os.times()
    print(f"\nThe commands took {times.children_user + times.children_system:.0f} CPU seconds.")


if __name__ == "__main__":
    main()
