"""Look-ups in the published files. Each large file is read once."""

import gc

import pytest

from crosstopic.corpus import read_lexicon


@pytest.fixture(scope="module")
def folder(data_dir):
    gc.disable()  # Each collection would walk through the whole test session's objects.
    yield data_dir / "lexicons"
    gc.enable()


@pytest.fixture(scope="module")
def english(folder):
    return read_lexicon(folder / "wordnet/english-wordnet-2024.xml.xz")


@pytest.fixture(scope="module")
def index_map(folder):
    return read_lexicon(folder / "wordnet/ili-map-pwn30.tab.gz")


def words(text):
    return set(text.split(", "))


def reasons(lexicon):
    return dict(lexicon.report[0].reasons)


def test_ding(folder):
    ding = read_lexicon(folder / "ding/de-en.txt.gz")
    assert ding.translations("Schmetterling", "de", "en") == {"butterfly"}
    assert ding.translations("kaufen", "de", "en") == words("buy, purchase")
    assert ding.translations("Wörterbuch", "de", "en") == words("dictionary, thesaurus, wordbook")
    assert ding.translations("essen", "de", "en") == words("dine, eat, sup")
    assert ding.translations("Hund", "de", "en") >= words("dog, canine, tub")
    assert "dogs" in ding.translations("Hunde", "de", "en") - ding.translations("Hund", "de", "en")
    assert ding.report[0].read + ding.report[0].skipped == 391_763
    assert "malformed" not in reasons(ding)


def test_cedict(folder):
    cedict = read_lexicon(folder / "cedict/cedict_1_0_ts_utf-8_mdbg.txt.gz")
    expected = {
        "狗": "dog", "蝴蝶": "butterfly", "电影": "movie, film", "電影": "movie, film",
        "词典": "dictionary",
    }  # fmt: skip
    for word, glosses in expected.items():
        assert cedict.translations(word, "zh", "en") == words(glosses)
    water = cedict.translations("水", "zh", "en")
    assert water >= words("water, river")
    assert not any("Shui" in gloss for gloss in water)
    assert "malformed" not in reasons(cedict)


def test_handedict(folder):
    old = read_lexicon(folder / "handedict/handedict_nb-20090912.u8.gz")
    expected = {
        "狗": "Hund", "猫": "Katze, Kater", "吃": "essen", "电影": "Film",
        "蝴蝶": "Schmetterling, Falter, Delfinschwimmen",
    }  # fmt: skip
    for word, glosses in expected.items():
        assert old.translations(word, "zh", "de") == words(glosses)
    assert "malformed" not in reasons(old)
    current = read_lexicon(folder / "handedict/handedict-2026-excerpt.u8")
    assert current.translations("怒火", "zh", "de") == {"Wut"}


@pytest.mark.parametrize(
    ("lang", "pairs", "word", "expected"),
    [
        ("de", 101_931, "dog", "hund, hunde, hündin"),
        ("es", 112_580, "book", "libro"),
        ("ru", 53_186, "dog", "собака, пес, пёс"),
        ("ar", 33_663, "book", "الكتاب, كتاب"),
        ("zh", 39_334, "movie", "電影, 影片"),
    ],
)
def test_muse(folder, lang, pairs, word, expected):
    muse = read_lexicon(folder / f"muse/en-{lang}.dict.gz")
    assert muse.translations(word, "en", lang) == words(expected)
    assert len(muse) + muse.report[0].skipped == pairs
    assert set(reasons(muse)) <= {"repeated"}


def test_muse_with_tabs(folder):
    nouns = read_lexicon(folder / "muse/en-de.5000-6500.n.txt")
    assert len(nouns) == 1976
    assert nouns.translations("waves", "en", "de") == words("welle, wellen")


def test_freedict(folder):
    arabic = read_lexicon(folder / "freedict/freedict-eng-ara.dict.dz")
    assert arabic.translations("dog", "en", "ar") == {"الكلب"}
    assert arabic.translations("water", "en", "ar") == {"الماء"}
    russian = read_lexicon(folder / "freedict/freedict-eng-rus.index.gz")
    assert russian.translations("dog", "en", "ru") == {"собака"}
    spanish = read_lexicon(*folder.glob("freedict/freedict-eng-spa.*"))
    assert len(spanish.report) == 1
    assert spanish.translations("dog", "en", "es") == {"perro"}
    assert spanish.translations("book", "en", "es") >= words("libro, reservar")
    tei = read_lexicon(folder / "freedict/spa-eng.tei.gz")
    assert len(tei) == 5357
    expected = {"perro": "dog", "agua": "water", "casa": "house", "libro": "book"}
    for word, glosses in (expected | {"gato": "cat, jack"}).items():
        assert tei.translations(word, "es", "en") == words(glosses)


def test_wiktextract(folder):
    english = read_lexicon(folder / "wiktionary/kaikki-en-en-extract.jsonl.gz")
    bird = next(concept for concept in english.concepts if concept["en"] == ("falcon",))
    assert (bird["de"], bird["ru"]) == (("Falke",), ("со\u0301кол",))  # The verb is another.
    assert english.translations("сокол", "ru", "en") == {"falcon"}
    assert english.translations("bring", "en", "de") >= words("bringen, holen")
    assert english.translations("participate", "en", "es") == {"participar"}
    assert english.translations("participate", "en", "cmn") >= words("參加, 参加")
    german = read_lexicon(folder / "wiktionary/kaikki-de-de-extract.jsonl.gz")
    assert german.translations("Garage", "de", "es") == {"garaje"}
    glosses = read_lexicon(folder / "wiktionary/kaikki-ru-en-extract.jsonl.gz")
    assert "snow" in glosses.translations("снег", "ru", "en")


def test_wiktionary_dump(folder):
    dump = read_lexicon(folder / "wiktionary/enwiktionary-test-pages-articles.xml.bz2")
    assert dump.translations("dictionary", "en", "es") == {"diccionario"}
    assert "Wörterbuch" in dump.translations("dictionary", "en", "de")
    assert dump.translations("elephant", "en", "ru") == words("слон, слони\u0301ха")
    assert dump.translations("elephant", "en", "zh") == words("象, 大象")
    assert "كِتَاب" in dump.translations("book", "en", "ar")
    assert dump.translations("dog", "en", "de") == set()


def test_english_wordnet(english):
    synsets = [set(concept["en"]) for concept in english.concepts]
    parents = english.parents

    def count_paths(position):
        return sum(map(count_paths, parents[position])) or 1

    assert len(english) == 120_630
    assert sum(map(len, parents)) == 93_446 + 8_614
    assert sum("dog" in synset for synset in synsets) == 8
    dog = synsets.index(words("dog, domestic dog, Canis familiaris"))
    assert (len(parents[dog]), count_paths(dog)) == (2, 4)
    assert any(synset >= words("car, automobile") for synset in synsets)
    assert parents[synsets.index({"entity"})] == ()
    paris = next(i for i, synset in enumerate(synsets) if "capital of France" in synset)
    assert [synsets[parent] for parent in parents[paris]] == [{"national capital"}]
    assert count_paths(paris) == 3


def test_wordnets_join_on_the_index(folder, english, index_map, tmp_path):
    dogs = {
        "wikt-deu": ("de", "Hund, Hündin"),
        "data-spa": ("es", "can, perro"),
        "wikt-rus": ("ru", "собака, пёс, псина"),
        "data-cmn": ("zh", "犬, 狗"),
        "nodia-arb": ("ar", "كلب"),
    }
    tabs = read_lexicon(*(folder / f"wordnet/wn-{name}.tab.gz" for name in dogs))
    links = {"05657718": "Gehör", "06681976": "Rundschreiben"}
    rows = "".join(f"{offset}-n\tdeu:lemma\t{word}-Probe\n" for offset, word in links.items())
    (tmp_path / "probes.tab").write_text(rows, encoding="utf-8")
    odenet = read_lexicon(folder / "wordnet/odenet-excerpt.xml")
    joined = index_map + tabs + english + odenet + read_lexicon(tmp_path / "probes.tab")
    for lang, expected in dogs.values():
        assert joined.translations("Canis familiaris", "en", lang) == words(expected)
    for word in ("Kernspaltung", "Atomspaltung"):
        assert joined.translations(word, "de", "en") == words("fission, nuclear fission")
    assert joined.translations("Ethik", "de", "en") >= words("ethics, moral philosophy")
    assert "hearing" in joined.translations("Gehör-Probe", "de", "en")
    assert "newsletter" in joined.translations("Rundschreiben-Probe", "de", "en")
    assert joined.translations("todgeweiht", "de", "en") >= {"moribund"}  # A satellite adjective.
    assert len(joined) < 1.01 * len(english)
    assert sum(map(len, joined.parents)) == sum(map(len, english.parents))


def test_odenet_excerpt(folder, tmp_path):
    path = folder / "wordnet/odenet-excerpt.xml"
    assert len(read_lexicon(path)) == 5  # The two synsets without an index stay apart.
    parent = '<Synset id="omw-de-5437-n" ili=""/></Lexicon>'
    completed = path.read_text(encoding="utf-8").replace("</Lexicon>", parent)
    (tmp_path / "odenet.xml").write_text(completed, encoding="utf-8")
    assert read_lexicon(tmp_path / "odenet.xml").parents[0] == (5,)


def test_arabic_tab_files(folder):
    assert read_lexicon(folder / "wordnet/wn-wikt-arb.tab.gz").languages == ("ar",)
    arabic = read_lexicon(folder / "wordnet/wn-data-arb.tab.gz")
    assert (len(arabic), reasons(arabic)) == (9_916, {"not a lemma": 14_683 + 2_948})
