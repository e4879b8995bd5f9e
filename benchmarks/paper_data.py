"""The documents of each language pair, made from the corpora in a data folder."""

import numpy as np
import pandas as pd

from crosstopic.analysis.comparison.splits import carve, linked
from crosstopic.corpus import read_documents

DEBIAN_CLASSES = ("games", "sound", "net")
HELP_CLASSES = ("scalc", "swriter", "simpress")
SENTENCE_CLASSES = ("science/technology", "travel", "politics")


def read(folder, corpus, lang):
    files = [folder / "corpora" / corpus / f"{each}.jsonl.gz" for each in ("en", lang)]
    return read_documents(*files)


def pair_documents(folder, lang):
    """Return linked training and reference documents, and labelled test documents."""
    if lang == "ar":
        documents, classes = arabic(folder), SENTENCE_CLASSES
    elif lang == "zh":
        documents = without_repeats(read(folder, "libreoffice-help", lang))
        classes = HELP_CLASSES
    else:
        documents, classes = read(folder, "debian-descriptions", lang), DEBIAN_CLASSES
    train = documents[(documents.split == "train") & linked(documents)]
    if not (documents.split == "reference").any():
        train, reference = carve(train, seed=0)
        documents = pd.concat([reference, documents[documents.split == "test"]])
    else:
        documents = documents[documents.split != "train"]
    # No fit has seen any of these, so they serve both CNPMI and the classifiers.
    labelled = documents[documents.label.isin(classes)]
    parts = train, documents[linked(documents)], without_translations(labelled, lang)
    return [part.drop(columns="split") for part in parts]


def arabic(folder):
    parts = []
    for corpus in ("debian-handbook", "xquad", "sib200"):
        part = read(folder, corpus, "ar")
        parts.append(part.assign(id=f"{corpus}/" + part.id, link=f"{corpus}/" + part.link))
    documents = pd.concat(parts, ignore_index=True)
    return documents.assign(split=documents.split.fillna("train"))


def without_repeats(documents):
    """Drop each paragraph that occurs twice in its language, and then the pages left too short."""
    paragraphs = documents.assign(text=documents.text.str.split("\n")).explode("text")
    unique = paragraphs[~paragraphs.duplicated(["lang", "text"], keep=False)]
    documents = documents.assign(text=unique.text.groupby(level=0).agg("\n".join)).dropna(
        subset="text"
    )
    english = documents[documents.lang == "en"]
    return documents[documents.link.isin(english.link[english.text.str.split().str.len() >= 30])]


def without_translations(documents, lang):
    """Keep one language of each link, so that no classifier is tested on its own translations."""
    links = np.sort(documents.link[documents.lang == lang].to_numpy(str))
    foreign = np.random.default_rng(0).permutation(links)[: (documents.lang == "en").sum() // 2]
    return documents[documents.link.isin(foreign) == (documents.lang == lang)]


def low_resource(folder):
    """Keep all English training documents and 800 German ones, only 300 of them with a link."""
    documents = read(folder, "debian-descriptions", "de")
    german = documents.index[(documents.lang == "de") & (documents.split == "train")]
    german = np.random.default_rng(0).permutation(german)
    documents.loc[german[300:800], "link"] = None
    return documents.drop(german[800:])
