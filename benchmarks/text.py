"""Measure the reading of text and of dictionaries, for docs/figures.md.

python benchmarks/text.py speed DATA
python benchmarks/text.py reading DATA
python benchmarks/text.py languages DATA
python benchmarks/text.py checks DATA
python benchmarks/text.py freedict /usr/share/dictd
"""

import argparse
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from crosstopic.corpus import Corpus, inspect_documents, read_corpus, read_documents, read_lexicon
from crosstopic.corpus.leakage import overlap

# Model-labelled: the usual word for each of twelve things, or several where they vie.
WORDS = {
    "en": "bread apple dog cat water house book tree sun milk fish night",
    "ar": "الخبز|خبز التفاح|تفاحة|التفاحة الكلب|كلب القطّة|القطة|قطة الماء|ماء البيت|بيت "
    "الكتاب|كتاب الشجرة|شجرة الشمس|شمس الحليب|حليب السمك|سمكة|السمكة الليل|ليل",
    "de": "Brot Apfel Hund Katze Wasser Haus Buch Baum Sonne Milch Fisch Nacht",
    "es": "pan manzana perro gato agua casa libro árbol sol leche pez noche",
    "fr": "pain pomme chien chat eau maison livre arbre soleil lait poisson nuit",
    "hi": "रोटी सेब कुत्ता बिल्ली पानी घर किताब|पुस्तक पेड़|वृक्ष सूर्य|सूरज दूध मछली रात",
    "hu": "kenyér alma kutya macska víz ház könyv fa nap tej hal éjszaka",
    "it": "pane mela cane gatto acqua casa libro albero sole latte pesce notte",
    "ja": "パン 林檎|りんご|リンゴ 犬 猫 水 家 本 木 太陽 牛乳|乳 魚 夜",
    "pl": "chleb jabłko pies kot woda dom książka drzewo słońce mleko ryba noc",
    "ru": "хлеб яблоко собака кошка вода дом книга дерево солнце молоко рыба ночь",
    "sv": "bröd äpple hund katt vatten hus bok träd sol mjölk fisk natt",
    "tr": "ekmek elma köpek kedi su ev kitap ağaç güneş süt balık gece",
}
LINES = {
    "`<`": "<",
    "`&`": "&",
    "`<a `": "<a ",
    "`&amp;`": "&amp;",
    "combining marks": "\u0316\u0301",
}


def seconds_for(documents):
    times = []
    for _ in range(3):
        start = time.process_time()
        Corpus(documents)
        times.append(time.process_time() - start)
    return min(times)


def speed(data):
    warnings.simplefilter("ignore")
    for lang in ("en", "de"):
        documents = read_documents(data / "corpora" / "webis-cls10" / f"{lang}.jsonl.gz")
        words = sum(len(text.split()) for text in documents["text"])
        print(f"{lang}: {words:,} words, {words / seconds_for(documents):,.0f} a CPU second")
    for name, unit in LINES.items():
        short, long = (
            seconds_for([{"lang": "en", "text": f"<p>word e{unit * size} word</p>"}])
            for size in (100_000, 1_000_000)
        )
        print(f"{name}: {short:.3f} s for 100,000, and {long / short:.1f} times that for ten times")


def reading(data):
    """Time the way from files to a corpus. To compare two releases, run it with each in turn."""
    warnings.simplefilter("ignore")
    for name in ("webis-cls10", "parlspeech", "debian-descriptions", "sib200"):
        start = time.process_time()
        size = len(read_corpus(data / "corpora" / name))
        print(f"{name}: {size:,} documents, {time.process_time() - start:.2f} s")


def languages(data):
    documents = read_documents(data / "corpora" / "sib200").query("split == 'test'")
    for length in (None, 25):
        with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            path = Path(folder, "mixed.jsonl")
            documents["text"].str[:length].to_frame().to_json(path, orient="records", lines=True)
            found = read_documents(path, lang="auto")
        wrong = found["lang"].to_numpy() != documents["lang"].to_numpy()
        doubtful = found["lang_probability"].to_numpy() < 0.5
        print(
            f"length {length}: {len(found):,} texts, {doubtful.sum()} doubtful, {wrong.sum()} "
            f"wrong, of which {(wrong & doubtful).sum()} doubtful"
        )


def checks(data):
    """Plant faults in each linked corpus, and count the alarms with and without them."""
    warnings.simplefilter("ignore")
    for folder in sorted(path for path in (data / "corpora").iterdir() if path.is_dir()):
        whole = read_documents(folder)
        if "link" not in whole:
            continue
        links = whole["link"].drop_duplicates().sample(frac=1, random_state=0)
        sound = whole[whole["link"].isin(links[:300])].sort_values(["lang", "link"])
        is_german, is_spanish = sound["lang"] == "de", sound["lang"] == "es"
        slipped, mixed = sound[sound["lang"].isin(["de", "en"])].copy(), sound[is_german].copy()
        slipped.loc[is_german, "text"] = np.roll(sound["text"][is_german].to_numpy(object), 1)
        size = len(mixed) // 10
        mixed.loc[mixed.index[:size], "text"] = np.resize(sound["text"][is_spanish], size)
        alarms = {
            name: [
                sum(sign in problem for problem in problems) for sign in ("slipped", "look like")
            ]
            for name, documents in {"sound": sound, "slipped": slipped, "mixed": mixed}.items()
            for problems in [inspect_documents(documents).problems]
        }
        print(folder.name, sound["lang"].nunique(), "languages; (link, language) alarms:", alarms)
        print("  share found in training:", leaks(sound))


def leaks(documents):
    documents = documents.sort_values(["link", "lang"])[["lang", "text"]]
    parts = documents.iloc[: len(documents) // 2], documents.iloc[len(documents) // 2 :]
    train, unseen = (part.assign(id=part.groupby("lang").cumcount()) for part in parts)
    corpus = Corpus(train)
    tests = {
        "unseen, ids counted afresh": unseen,
        "copies, other ids": train.assign(id=-1, text="<p>" + train["text"] + "</p>"),
        "same id, last quarter cut": train.assign(
            text=[text[: 3 * len(text) // 4] for text in train["text"]]
        ),
    }
    found = {name: overlap(corpus, corpus.encode(test)).seen for name, test in tests.items()}
    return {name: f"{seen.sum()} of {len(seen)}" for name, seen in found.items()}


def freedict(folder):
    for path in sorted(folder.glob("freedict-*.dict.dz")):
        with warnings.catch_warnings(record=True, action="always") as caught:
            lexicon = read_lexicon(path)
        source, target = lexicon.languages
        if not {source, target} <= WORDS.keys():
            continue
        missed = []
        for words, wanted in zip(WORDS[source].split(), WORDS[target].split(), strict=True):
            found = set().union(
                *(lexicon.translations(w, source, target) for w in words.split("|"))
            )
            if {each.lower() for each in found}.isdisjoint(wanted.lower().split("|")):
                missed.append(f"{words}: {', '.join(sorted(found)[:4]) or 'no entry'}")
        print(f"{path.name}: {len(lexicon):,} senses, {12 - len(missed)} of 12 found", *missed)
        for warning in caught:
            print(f"  warning: {warning.message}")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (speed, reading, languages, checks, freedict)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("job", choices=jobs)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    jobs[options.job](options.folder)
