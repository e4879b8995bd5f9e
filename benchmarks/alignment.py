"""How often the verdicts on topics, the grade and `compare`'s ranking agree with a hidden truth.

python benchmarks/alignment.py DATA [--development] [--store FOLDER]

The thresholds were set on the development corpora, and never on the others. `--store` keeps the
fits, so empty it when the models change.
"""

from hidden import Halves

from crosstopic.inference import fit, load

DEVELOPMENT = [
    Halves("debian-descriptions", ("en", "de"), 1200, 30),
    Halves("debian-descriptions", ("en", "es"), 500, 15),
    Halves("debian-descriptions", ("en", "zh"), 270, 12),
    Halves("debian-handbook", ("en", "de"), 140, 15),
    Halves("xquad", ("en", "ru"), 95, 12),
    Halves("webis-cls10", ("en", "de"), 800, 15),
]
FINAL = [
    Halves("libreoffice-help", ("en", "de"), 700, 25),
    Halves("libreoffice-help", ("en", "zh"), 300, 12),
    Halves("libreoffice-help", ("en", "es", "ru"), 300, 20),
    Halves("sib200", ("en", "es"), 400, 8),
    Halves("sib200", ("en", "ar"), 400, 12),
    Halves("ecnews", ("en", "zh"), 5000, 20),
]


def fitted(case, data, tie, documents, store):
    if not (path := store / f"{case} {tie}.fit").exists():
        corpus = case.corpus_of(documents)
        options = {"num_sweeps": 250, "num_chains": 2, "workers": 1, "progress": False}
        fit(case.model(data, tie, corpus), corpus, **options).save(path)
    return load(path)
