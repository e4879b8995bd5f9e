import shutil

import pytest
from command_line import succeed
from lexicon_files import lmf, lmf_lexicon

from crosstopic.corpus import Corpus, sample_documents, sample_lexicon

PAIRS = [
    ("The dogs chased a cat and a dog", "Die Hunde jagten eine Katze und einen Hund", 5),
    ("Bread with cheese, and Berlin bread", "Brot mit Käse und Berlin", 1),
    ("A cat eats cheese on the street", "Eine Katze frisst Käse auf der Straße", 3),
    ("The dog likes bread and cats", "Der Hund mag Brot und Katzen", 4),
]
WORDS = "dog\thund\ncat\tkatze\ncat\thund\nbread\tbrot\ncheese\tkäse\nstreet\tstraße\n"


def _wordnet(lang, pets, bread):
    below = [("hypernym", "thing")]
    synsets = {
        "thing": ("i1", ["x"], []),
        "pet": ("i2", pets, below),
        "bread": ("i3", [bread], below),
    }
    return lmf_lexicon(lang, synsets)


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """Four linked pairs, lexicons, the sample in three languages, and two fits of that."""
    folder = tmp_path_factory.mktemp("files")
    for side, lang in enumerate(("en", "de")):
        rows = [f'{n},"{pair[side]}",{n},{n // 2},{pair[2]}\n' for n, pair in enumerate(PAIRS)]
        (folder / f"{lang}.csv").write_text("id,text,link,half,response\n" + "".join(rows), "utf-8")
    (folder / "en-de.txt").write_text(WORDS, "utf-8")
    wordnets = (_wordnet("en", ["dog", "cat"], "bread"), _wordnet("de", ["Hund", "Katze"], "Brot"))
    (folder / "wordnet.xml").write_text(lmf(*wordnets), "utf-8")
    sample = sample_documents(languages=["en", "de", "zh"])
    sample.to_json(folder / "sample.jsonl", orient="records", lines=True)
    lexicon, english = sample_lexicon(), Corpus(sample, stem=False).vocabulary["en"]
    pairs = [(word, each) for word in english for each in lexicon.translations(word, "en", "de")]
    (folder / "sample.en-de.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs), "utf-8")
    for name, model in (("run", "pltm"), ("rated", "mlslda")):
        options = f"--model {model} --split train --topics 10 --alpha 0.3 --sweeps 60 --chains 2"
        succeed(
            f"fit {options} --workers 2 --record-every 3 --out",
            folder / name,
            folder / "sample.jsonl",
        )
    return folder


@pytest.fixture
def here(files, tmp_path, monkeypatch):
    """A working folder with copies of those files."""
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
