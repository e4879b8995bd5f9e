"""Measure word-level transfer without any link, for docs/figures.md.

    python benchmarks/lexicons.py DATA [--sweeps 1000] [--chains 1]

Of the sorted English-German training links of debian-descriptions, the even ones keep their English
document and the odd ones their German one. Each German test document then looks for its partner.
"""

import argparse
import time
from pathlib import Path

from speed_jobs import peak_memory

from crosstopic.analysis import retrieval, segregation
from crosstopic.analysis.comparison.splits import carve
from crosstopic.corpus import Corpus, read_documents, read_lexicon
from crosstopic.inference import fit
from crosstopic.models import LDA, WordTransfer, build_forest

LEXICONS = {
    "Ding": ["ding/de-en.txt.gz"],
    "MUSE": ["muse/en-de.dict.gz"],
    "wordnets": [
        "wordnet/english-wordnet-2024.xml.xz",
        "wordnet/wn-wikt-deu.tab.gz",
        "wordnet/ili-map-pwn30.tab.gz",
    ],
}


def without_translations(documents):
    train = documents[documents.split == "train"]
    links = sorted(set(train.link[train.lang == "en"]) & set(train.link[train.lang == "de"]))
    side = {link: ("en", "de")[position % 2] for position, link in enumerate(links)}
    return train[train.link.map(side) == train.lang]


def gathering(data):
    """Tie German to Spanish and Russian by three lists from English, on XQuAD without its links."""
    languages = ("de", "es", "ru")
    files = (data / "corpora" / "xquad" / f"{lang}.jsonl.gz" for lang in ("en", *languages))
    train, test = carve(read_documents(*files), seed=0)
    corpus = Corpus(train.drop(columns="link"), min_df=2)
    lists = read_lexicon(*(data / "lexicons" / "muse" / f"en-{own}.dict.gz" for own in languages))
    for seed in (0, 1):
        result = fit(WordTransfer(20, lists), corpus, num_sweeps=300, num_chains=1, seed=seed)
        for target in languages[1:]:
            found = retrieval(result, test, source="de", target=target)
            print(f"XQuAD, {target}, seed {seed}: retrieval {found:.3f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--sweeps", type=int, default=1000)
    parser.add_argument("--chains", type=int, default=1)
    options = parser.parse_args()
    folder = options.data / "corpora" / "debian-descriptions"
    documents = read_documents(folder / "en.jsonl.gz", folder / "de.jsonl.gz")
    corpus = Corpus(without_translations(documents), min_df=2)
    models = {"none (LDA)": LDA(50)}
    for name, files in LEXICONS.items():
        start = time.process_time()
        lexicon = read_lexicon(*(options.data / "lexicons" / file for file in files))
        forest = build_forest(lexicon, corpus)
        cost = f"{time.process_time() - start:.0f} CPU s, peak so far {peak_memory() / 1e6:.0f} MB"
        print(f"{name}: read and built in {cost}\n{forest.summary(corpus).round(2)}", flush=True)
        models[name] = WordTransfer(50, lexicon)
    models["wordnets without the hierarchy"] = WordTransfer(50, lexicon.without_hierarchy())
    test = documents[documents.split == "test"]
    for name, model in models.items():
        result = fit(model, corpus, num_sweeps=options.sweeps, num_chains=options.chains)
        found = retrieval(result, test, source="en", target="de")
        print(f"{name}: retrieval {found:.3f}, segregation {segregation(result):.2f}", flush=True)
    gathering(options.data)


if __name__ == "__main__":
    main()
