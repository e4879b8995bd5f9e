"""Run MALLET 2.0.8's polylingual topic model, and time it from outside."""

import subprocess
import time

import psutil
from speed_corpora import LANGUAGES


class Mallet:
    def __init__(self, launcher, folder):
        self.launcher, self.folder = str(launcher), folder
        self.inputs = [str(folder / f"{lang}.mallet") for lang in LANGUAGES]
        as_given = ["--keep-sequence", "--preserve-case", "--token-regex", r"\S+"]
        for lang, output in zip(LANGUAGES, self.inputs, strict=True):
            files = ["--input", folder / f"{lang}.txt", "--output", output, "--encoding", "UTF-8"]
            subprocess.run([self.launcher, "import-file", *files, *as_given], check=True)

    def run(self, num_topics, num_sweeps, *options):
        """Return the CPU and the wall seconds after each tenth sweep, and the peak memory.

        MALLET's default α sums to 50 and its β is 0.01. It ends a line every ten sweeps, with the
        log-likelihood, as crosstopic records its log joint every ten. It runs ten sweeps more
        than are timed, so that it is still there to be measured.
        """
        command = [
            *(self.launcher, "run", "cc.mallet.topics.PolylingualTopicModel"),
            *("--language-inputs", *self.inputs, "--num-topics", str(num_topics)),
            *("--num-iterations", str(num_sweeps + 10), "--show-topics-interval", "0"),
            *("--random-seed", "1", *options),
        ]
        start, cpu, wall, peak = time.perf_counter(), {}, {}, 0
        with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            for line in process.stdout:
                if line.count(b"\t") != 2:
                    continue
                family, sweep = [process, *process.children(recursive=True)], 10 * (len(cpu) + 1)
                cpu[sweep] = sum(sum(each.cpu_times()[:2]) for each in family)
                wall[sweep] = time.perf_counter() - start
                peak = max(peak, *(each.memory_info().rss for each in family))
                if sweep >= num_sweeps:
                    break
            process.communicate()
        if num_sweeps not in cpu:
            raise SystemExit(f"MALLET did not finish: {' '.join(map(str, command))}")
        return _since_sampling_began(cpu), _since_sampling_began(wall), peak


def _since_sampling_began(seconds):
    """Leave out the start of Java, taking the first ten sweeps to cost as much as the second."""
    start = 2 * seconds[10] - seconds[20]
    return {sweep: value - start for sweep, value in seconds.items()}
