import bz2
import gzip
import lzma

import pytest
from lexicon_files import TEXTS, write

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, read_lexicon

EXPECTED = {
    "ding": [
        {"de": ("Hund", "Köter"), "en": ("dog", "cur")},
        {"de": ("Hunde",), "en": ("dogs",)},
        {"de": ("kaufen",), "en": ("buy",)},
        {"de": ("Straße",), "en": ("street", "road")},
    ],
    "cedict": [
        {"zh": ("狗",), "en": ("dog",)},
        {"zh": ("电影", "電影"), "en": ("movie", "film")},
        {"zh": ("电影", "電影"), "en": ("screen",)},
    ],
    "handedict": [{"zh": ("狗",), "de": ("Hund", "Köter")}, {"zh": ("狗",), "de": ("solche",)}],
    "wiktextract": [
        {"en": ("bank",), "de": ("Bank",), "zh": ("銀行", "银行")},
        {"en": ("bank",), "de": ("Ufer",)},
        {"en": ("bank",), "es": ("orilla",)},
        {"de": ("Hund",), "en": ("dog", "hound")},
    ],
    "mediawiki": [
        {"en": ("dog",), "de": ("Hund",), "ru": ("пёс",)},
        {"en": ("dog",), "de": ("Kerl",)},
    ],
    "tei": [{"es": ("año",), "en": ("year",)}],
}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_concept_is_one_sense(tmp_path, name):
    assert list(read_lexicon(write(tmp_path, "file", TEXTS[name])).concepts) == EXPECTED[name]


@pytest.mark.parametrize("name", TEXTS)
def test_the_format_is_told_however_a_file_was_saved(tmp_path, name):
    clean = read_lexicon(write(tmp_path, "clean", TEXTS[name]), format=name)
    windows = "\r\n" + TEXTS[name].replace("\n", "\r\n")
    for saved in (
        gzip.compress(windows.encode("utf-8-sig"), mtime=0),
        bz2.compress(windows.encode("utf-16")),
        lzma.compress(TEXTS[name].rstrip().encode()),
    ):
        (tmp_path / "saved").write_bytes(saved)
        lexicon = read_lexicon(tmp_path / "saved")
        assert (lexicon.report[0].format, lexicon.report[0].read) == (name, clean.report[0].read)
        assert lexicon.fingerprint == clean.fingerprint


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("ding", "eins | zwei :: one"),
        ("ding", "keine Übersetzung"),
        ("cedict", "狗 [gou3] dog"),
        ("wiktextract", '{"word": "cut sh'),
        ("wiktextract", '{"word": 7, "lang_code": []}'),
        pytest.param("wiktextract", "[" * 20_000, id="deep"),
        ("omw", "123\tlemma\tgato"),
    ],
)
def test_a_malformed_entry_is_skipped_and_counted(tmp_path, name, line):
    with pytest.warns(CrosstopicWarning, match="malformed: 1"):
        damaged = read_lexicon(write(tmp_path, "damaged", f"{line}\n{TEXTS[name]}"))
    assert damaged.fingerprint == read_lexicon(write(tmp_path, "clean", TEXTS[name])).fingerprint


def test_languages_limits_what_is_kept(tmp_path):
    path = write(tmp_path, "words.jsonl", TEXTS["wiktextract"])
    lexicon = read_lexicon(path, languages=("en", "zh"))
    assert list(lexicon.concepts) == [{"en": ("bank",), "zh": ("銀行", "银行")}]
    with pytest.raises(CrosstopicError, match="no entries in ja"):
        read_lexicon(path, languages=("en", "zh", "ja"))
    with pytest.raises(CrosstopicError, match="no usable entries in en, fr"):
        read_lexicon(write(tmp_path, "ding", TEXTS["ding"]), languages=("en", "fr"))


def test_a_ding_file_may_name_other_languages(tmp_path):
    spanish = read_lexicon(write(tmp_path, "es-de.txt", "perro {m} :: Hund {m}\n"))
    assert spanish.translations("perro", "es", "de") == {"Hund"}
    renamed = read_lexicon(write(tmp_path, "en-de.txt", TEXTS["ding"]))
    assert renamed.translations("kaufen", "de", "en") == {"buy"}


def test_dictd_counts_bytes_and_needs_its_index(tmp_path):
    articles = "00-database-short\nyear /jɪə/\n1. año, anual\n2. curso\ndog\nperro\n"
    path = write(tmp_path, "words.dict", articles)
    with pytest.raises(CrosstopicError, match=r"needs words\.index"):
        read_lexicon(path)
    write(tmp_path, "words.index", "00databaseshort\tA\tS\ndog\t3\tK\nyear\tS\tl\nlost\tBAA\tK\n")
    with pytest.raises(CrosstopicError, match="languages of this dictionary are unknown"):
        read_lexicon(path)
    with pytest.warns(CrosstopicWarning, match="malformed: 1"):
        lexicon = read_lexicon(path, languages=("en", "es"))
    assert [c["es"] for c in lexicon.concepts] == [("año", "anual"), ("curso",), ("perro",)]
