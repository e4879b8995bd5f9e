"""Time whole commands, from their start to their exit, for docs/figures.md.

    python benchmarks/startup.py DATA [--baseline CHECKOUT] [--mallet PATH/TO/bin/mallet]
                                 [--only PART ...] [--sweeps N]

Times are CPU seconds on one core, once kernels and bytecode are cached. CHECKOUT is that of another
commit. The part ``mallet`` needs MALLET 2.0.8. ``--sweeps`` shortens the fits, for a trial.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean, median

from speed import header, importable, one_core, row
from speed_corpora import LANGUAGES, unpack_benchmark
from speed_mallet import Mallet

CROSSTOPIC = (sys.executable, "-m", "crosstopic.cli")
TURNS = 7


def children():
    times = os.times()
    return times.children_user + times.children_system


def run(command, path=""):
    """Return a command's CPU seconds and its output, with crosstopic imported from ``path``."""
    environment = os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": ""}
    start = children()
    done = subprocess.run(list(map(str, command)), capture_output=True, env=environment)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return children() - start, done.stdout


class Benchmark:
    def __init__(self, options, scratch):
        self.options, self.scratch = options, scratch
        checkouts = {"Now": Path(__file__).parents[1], "Baseline": options.baseline}
        self.paths = {
            name: importable(checkout, scratch / name)
            for name, checkout in checkouts.items()
            if checkout
        }

    def fit(self, name, arguments, sweeps, out):
        """Time a fit, after a short one that compiles whatever it needs."""
        command = [*CROSSTOPIC, "fit", *arguments, "--out", self.scratch / out, "--overwrite"]
        run([*command, "--sweeps", 30], self.paths[name])
        return run([*command, *(["--sweeps", sweeps] if sweeps else [])], self.paths[name])[0]

    def readme(self):
        """Fit three parliaments at the defaults, and show their topics."""
        data = self.options.data
        files = [data / f"corpora/parlspeech/{lang}.jsonl.gz" for lang in ("en", "es", "nl")]
        arguments = [*files, "--model", "auto", "--lexicon", data / "lexicons/muse/en-es.dict.gz"]
        header("The README's commands", "`fit`", "Mean stability", "`topics` over `import pandas`")
        seconds = []
        for name, path in self.paths.items():
            out = f"{name}.fit"
            seconds.append(self.fit(name, [*arguments, "--topics", 20], self.options.sweeps, out))
            topics = [*CROSSTOPIC, "topics", self.scratch / out]
            records = json.loads(run([*topics, "--json"], self.paths["Now"])[1])
            run(topics, path)
            pandas = [sys.executable, "-c", "import pandas"]
            ratios = [run(topics, path)[0] / run(pandas)[0] for _ in range(TURNS)]
            spread = f"{median(ratios):.2f}× ({min(ratios):.2f} to {max(ratios):.2f})"
            stability = mean(each["stability"] for each in records)
            row(name, f"{seconds[-1]:.1f} s", f"{stability:.2f}", spread)
        if len(seconds) > 1:
            row("Ratio", f"{seconds[1] / seconds[0]:.2f}×", "", "")

    def mallet(self):
        """Go from files to one saved chain, with MALLET's priors."""
        folder, sweeps = unpack_benchmark(self.options.data, self.scratch), self.options.sweeps
        start, launcher = children(), self.options.mallet
        inputs = Mallet(launcher, folder).inputs
        importing = children() - start
        command = [launcher, "run", "cc.mallet.topics.PolylingualTopicModel", "--language-inputs"]
        command += [*inputs, "--num-topics", 50, "--num-iterations", sweeps or 1000]
        command += ["--show-topics-interval", 0, "--output-state", folder / "state.gz"]
        peer = importing + run(command)[0]
        arguments = [*(folder / f"{lang}.txt" for lang in LANGUAGES), "--format", "mallet-tokens"]
        arguments += ["--topics", 50, "--alpha", 1, "--beta", 0.01, "--chains", 1]
        header("Files to a saved chain", "Seconds", "MALLET's over that")
        row("MALLET's import and training", f"{peer:.1f}", "")
        for name in self.paths:
            seconds = self.fit(name, arguments, sweeps or 1000, "chain.fit")
            row(name, f"{seconds:.1f}", f"{peer / seconds:.2f}×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--mallet", type=Path)
    parser.add_argument("--only", nargs="+", choices=["readme", "mallet"])
    parser.add_argument("--sweeps", type=int)
    options = parser.parse_args()
    if "mallet" in (options.only or ()) and not options.mallet:
        parser.error("the part mallet needs --mallet")
    with tempfile.TemporaryDirectory() as scratch, one_core():
        benchmark = Benchmark(options, Path(scratch))
        for part in options.only or ["readme", *["mallet"] * bool(options.mallet)]:
            getattr(benchmark, part)()
