"""Write tiny fits in the format of the crosstopic on the path, and record what they tell.

    python tests/support/saved_fits.py

They go into ``tests/inference/storage/saved``, named by their format version. Run this whenever
the format has changed before a release, and never for a version that was released.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import tiny

from crosstopic.corpus import Corpus, Encoder
from crosstopic.inference import fit, load
from crosstopic.inference.storage.schema import VERSION
from crosstopic.models import MLSLDA, PLTM, EncoderTransfer, WordTransfer

SAVED = Path(__file__).parents[1] / "inference" / "storage" / "saved"
DOCUMENTS = pd.DataFrame(
    [
        ("en", "The dog eats good bread.", "1", "food", "train"),
        ("de", "Der Hund isst gutes Brot.", "1", "food", "train"),
        ("en", "Bad weather and a hound on the street.", None, "city", "train"),
        ("de", "Schlechtes Wetter auf der Straße.", None, "city", "train"),
        ("en", "Good bread in bad weather.", None, "food", "test"),
        ("de", "Ein Hund auf der Straße.", None, "pets", "test"),
    ],
    columns=["lang", "text", "link", "label", "split"],
)
WORDS = {"en": ["dog", "bread", "weather", "street"], "de": ["Hund", "Brot", "Wetter", "Straße"]}
LEXICON = tiny.lexicon(*(f"en:{en} de:{de}" for en, de in zip(*WORDS.values(), strict=True)))
ENCODER = Encoder.from_vectors({lang: (words, np.eye(4)) for lang, words in WORDS.items()})


def run(model, num_sweeps=20, **options):
    options |= {"num_sweeps": num_sweeps, "num_chains": 2, "keep": ["assignments"]}
    return fit(model, Corpus(DOCUMENTS), **options)


def renamed_and_resumed():
    """Return a fit whose best chain has changed since its topics were named."""
    for seed in range(100):
        first = run(PLTM(2), 10, seed=seed).rename({0: "first"})
        if (later := first.resume(10)).best_chain != first.best_chain:
            return later
    raise AssertionError("no seed changed the best chain")


def fits():
    yield "encoder-and-prevalence", run(EncoderTransfer(2, ENCODER, prevalence="label"))
    yield "labels-with-test-rows", run(MLSLDA(2, LEXICON, target="label"))
    yield "renamed-and-resumed", renamed_and_resumed()
    if VERSION == 2:  # only that release has this sampler
        yield "retired-sampler", run(WordTransfer(2, LEXICON), sampler="collapsed-0.1")


def record(result):
    """Return what a fit tells through its public methods, as plain values."""
    values = {
        "assignments": result.assignments.tolist(),
        "log_joint": result.log_joint.tolist(),
        "topic_word_de": result.topic_word("de", 0).tolist(),
        "trace": sorted(result.trace),
        "topic_names": result.topic_names,
        "doc_topic": result.posterior.doc_topic(smooth=True).tolist(),
    }
    if result.model_name == "MLSLDA":
        values["classes"] = list(result.predict_proba(DOCUMENTS).columns)
    return values


def write():
    expected = json.loads((SAVED / "expected.json").read_text(encoding="utf-8"))
    for name, result in fits():
        result.save(path := SAVED / f"v{VERSION}-{name}.fit")
        expected[path.stem] = record(load(path))
    lines = [f'"{name}": {json.dumps(values)}' for name, values in sorted(expected.items())]
    (SAVED / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    write()
