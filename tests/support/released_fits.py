"""The runs whose results version 0.1.0 (commit 23ae9c1) saved, and what is recorded of each.

Only public names are used. With that version on the path, ``python released_fits.py FOLDER`` wrote
``tests/inference/storage/saved/release``. Never write those files with a later version.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import numpyro.distributions as dist
import tiny

from crosstopic.corpus import Corpus
from crosstopic.inference import fit, load
from crosstopic.models import LDA, MLSLDA, PLTM, CBiLDA, SoftLink, TreePLTM, WordTransfer

DOCUMENTS = tiny.documents(
    "en#1=1: cat dog cat bird dog",
    "de#1=1.5: Katze Hund Vogel Hund",
    "en#2=4: bank money bank coin",
    "de#2=4.5: Bank Geld Münze Geld Bank",
    "en#3=3: river bank bird dog",
    "de#3: Fluss Ufer Vogel",
    "en=2: cat coin river",
    "de=5: Geld Ufer Katze Münze",
)
UNSEEN = tiny.documents("en#9: cat bank river dog", "de#9: Hund Geld Ufer Katze")
CONCEPTS = ["en:cat de:Katze", "en:dog de:Hund", "en:bank de:Bank", "en:bank de:Ufer"]
DICTIONARY = tiny.lexicon(*CONCEPTS, "en:money,coin de:Geld")
ONTOLOGY = tiny.lexicon(*CONCEPTS, "en:money de:Geld", "", parents=[[5], [5], [4], [], [], []])

PRIORS = {"alpha": 0.5, "beta": 0.2}
SAMPLED = {"alpha": dist.Gamma(np.full(3, 2.0), 2.0), "beta": dist.LogNormal(-1.0, 0.5)}
SAMPLED_SCALES = {"emission": dist.Exponential(0.5), "growth": dist.HalfNormal(2.0)}
OPTIONS = {"num_sweeps": 20, "num_chains": 2, "seed": 3}
FURTHER_SWEEPS = 10

# Each run's model, and the options in which it differs.
RUNS = {
    "lda": (LDA(3, **PRIORS), {}),
    "lda-many-topics": (LDA(300, alpha=0.01), {"num_chains": 1}),
    "pltm": (PLTM(3, **PRIORS), {"keep": ["assignments"]}),
    "pltm-defaults": (PLTM(3), {"init": "random", "num_chains": 4}),
    "cbilda": (CBiLDA(3, **PRIORS), {}),
    "soft-link": (SoftLink(3, DICTIONARY, source_sweeps=10, **PRIORS), {}),
    "word-transfer-dictionary": (WordTransfer(3, DICTIONARY, **PRIORS), {"keep": ["paths"]}),
    "word-transfer-ontology": (WordTransfer(3, ONTOLOGY), {}),
    "tree-pltm": (TreePLTM(3, ONTOLOGY, **PRIORS), {}),
    "mlslda": (MLSLDA(3, DICTIONARY, **PRIORS), {}),
    "mlslda-flat": (MLSLDA(3), {}),
    "sampled-forest": (WordTransfer(3, ONTOLOGY, **SAMPLED, **SAMPLED_SCALES), {}),
    "sampled-cbilda": (CBiLDA(3, chi=dist.InverseGamma(3.0, 4.0), **SAMPLED), {}),
}
CHECKPOINTED = "mlslda"


def run(name, **changes):
    model, options = RUNS[name]
    return fit(model, Corpus(DOCUMENTS), workers=1, **OPTIONS | options | changes)


def record(result):
    """Return what a fit's best chain tells through the public methods, as arrays."""
    best = result.best_chain
    values = {
        "assignments": result.assignments,
        "log_joint": result.log_joint,
        "doc_topic": result.doc_topic(best, smooth=True)[:, :3],
        "conditionals": result.conditionals([0, 9, 21], best)[:, :3],
        "transform": result.transform(UNSEEN, chain=best, num_sweeps=10)[:, :3],
        "score": result.score(UNSEEN, chain=best, num_sweeps=10),
    }
    values |= {f"topic_word {lang}": result.topic_word(lang, best)[:3] for lang in ("en", "de")}
    values |= {f"trace {name}": trace.values for name, trace in result.trace.items()}
    values |= {f"parameter {name}": value for name, value in result.parameters(best).items()}
    if result.model_name == "MLSLDA":
        values["predict"] = result.predict(UNSEEN, num_sweeps=10)
    return {name: np.asarray(value) for name, value in values.items()}


def write(folder):
    def crash(chain):
        return {"countdown": 1 / (20 - chain.num_sweeps)}

    for name in RUNS:
        run(name).save(folder / f"{name}.fit")
    with suppress(ZeroDivisionError):
        run(
            CHECKPOINTED,
            monitors=[crash],
            checkpoint=folder / "checkpoint.fit",
            checkpoint_every=13,
        )
    lines = []
    for path in sorted(folder.glob("*.fit")):
        result = load(path)
        values = record(result) | {"resumed": result.resume(FURTHER_SWEEPS).assignments}
        plain = {name: value.tolist() for name, value in values.items()}
        lines.append(f'"{path.stem}": {json.dumps(plain, separators=(",", ":"))}')
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
