import sys
import unicodedata

import numpy as np
import pytest
import stopwordsiso

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, Lexicon

pytestmark = pytest.mark.filterwarnings("error::crosstopic.corpus.errors.CrosstopicWarning")

PLAIN = {"stem": False, "stop_words": None}


def corpus_of(lang, *texts, **options):
    return Corpus([{"lang": lang, "text": text} for text in texts], **options)


def words(corpus):
    return " ".join(corpus.tokens()["word"])


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("en", "U.S. and U.S.A., Ph.D. the end.Next", "u.s and u.s.a ph.d the end next"),
        ("en", "climate_change __init__ R&D AT&T f**k", "climate_change init r&d at&t f**k"),
        ("en", "3.5mm 1,000 1_000 Node.js don`t", "3.5mm node.js don't"),
        ("en", "C++, C# and C++11 abc++", "c++ c# and c++ abc"),
        ("fr", "aujourd’hui l'eau presqu'île", "aujourd'hui l eau presqu'île"),
        ("fr", "étudiant·e·s étudiant.e.s étudiant(e)s", "étudiantes " * 3),
        ("de", "Bürger*innen Bürger:innen Bürger_innen Bürger/-innen", "bürgerinnen " * 4),
        ("de", "Lehrer*in jede*r Ziel:Innsbruck", "lehrerin jeder ziel innsbruck"),
        ("es", "EE.UU. amig@s", "ee.uu amigos"),
        ("ca", "col·legi coŀlegi col.legi", "col·legi " * 3),
        ("he", 'צה"ל צה״ל ג׳ירפה "שלום"', 'צה"ל צה"ל ג\'ירפה שלום'),
        ("tr", "2020'de Ankara’da", "ankara"),
        ("fi", "EU:n 20:ssä", "eu"),
        ("uk", "п’ять", "п'ять"),
    ],
)
def test_marks_inside_words(lang, text, expected):
    assert words(corpus_of(lang, text, **PLAIN)) == expected.strip()


def test_abbreviations_made_of_stop_words_are_dropped():
    assert words(corpus_of("en", "e.g. the U.S., i.e. us")) == "u.s"
    assert words(corpus_of("de", "z.B. Brot")) == "brot"


@pytest.mark.parametrize("stem", [True, False])
@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("fr", "cœur coeur CŒUR"),
        ("fr", "vœux voeux"),
        ("en", "encyclopædia encyclopaedia"),
        ("tr", "İyi iyi İYİ i\u0307yi I\u0307yi"),
        ("sr", "Љубав ljubav ǉubav"),
        ("fa", "کتاب\u200cها کتابها كتابها"),
        ("el", "οδός ΟΔΟΣ"),
        ("ro", "ţările țările"),
        ("nl", "ĳs IJs"),
    ],
)
def test_one_word_in_two_spellings(lang, text, stem):
    corpus = corpus_of(lang, text, stem=stem)
    assert corpus.word_ids.tolist() == [0] * len(text.split())
    assert corpus.lookup_terms(lang, text.split()).tolist() == [0] * len(text.split())


def test_japanese():
    pytest.importorskip("fugashi")
    text = "私は図書\n館で本を読みました。本を読む。面白くなかった"
    corpus = corpus_of("ja", text)
    assert words(corpus) == "図書館 本 読む 本 読む 面白い ない"
    assert (corpus.lookup_terms("ja", ["読む", "図書館", "面白い"]) >= 0).all()
    assert words(corpus_of("ja", text, stem=False)).startswith("図書館 本 読み 本 読む")


@pytest.mark.parametrize(
    ("lang", "text", "options", "expected"),
    [
        ("th", "ฉันไม่ชอบอาหารที่ร้านนี้", {}, "ไม่ ชอบ อาหาร ร้าน"),
        ("lo", "ຂ້ອຍຮັກພາສາລາວ", PLAIN, "ຂ້ອຍ ຮັກ ພາສາ ລາວ"),
    ],
)
def test_thai_and_its_neighbours(lang, text, options, expected, monkeypatch):
    pytest.importorskip("icu4py")
    corpus = corpus_of(lang, text, **options)
    assert words(corpus) == expected
    monkeypatch.setitem(sys.modules, "icu4py.breakers", None)
    with pytest.raises(CrosstopicError, match=r"crosstopic\[thai\]"):
        corpus.encode(corpus)


@pytest.mark.parametrize(
    ("lang", "text", "module", "extra"),
    [("ja", "私は学校へ行きます。", "fugashi", "japanese"), ("th", "ภาษาไทย", "icu4py", "thai")],
)
def test_a_missing_segmenter_is_named(lang, text, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.warns(CrosstopicWarning, match=rf"crosstopic\[{extra}\].*tokenizer"):
        corpus_of(lang, text, **PLAIN)


def test_extra_stop_words_add_to_the_list(tmp_path):
    rows = [{"lang": lang, "text": "the der Said hand arm"} for lang in ("en", "de")]
    assert words(Corpus(rows, extra_stop_words=["said", "HAND"])) == "der arm the arm"
    (tmp_path / "more.txt").write_text("arm\n")
    by_language = {"en": tmp_path / "more.txt"}
    corpus = Corpus(rows, stop_words=["hand"], extra_stop_words=by_language)
    assert words(corpus) == "the der said the der said arm"


def test_every_published_language_has_a_list():
    rows = [
        {"lang": lang, "text": " . ".join(["xyzzy", *stopwordsiso.stopwords(lang)])}
        for lang in sorted(stopwordsiso.langs() - {"ms"})
    ]
    options = {"stem": False, "markup": "keep", "tokenizer": dict.fromkeys(("ja", "th"), str.split)}
    with pytest.warns(CrosstopicWarning, match="'en' hold"):  # Its list has others' words too.
        kept, whole = (Corpus(rows, **options, stop_words=each) for each in ("default", None))
    assert (np.diff(kept.document_offsets) < np.diff(whole.document_offsets) - 20).all()


@pytest.mark.parametrize(
    ("lang", "dropped", "kept"),
    [
        ("bg", "и на", "не добър лош"),
        ("ca", "l'hi d'un els", "no bé mal"),
        ("cs", "a že", "ne není dobrý"),
        ("da", "og det", "ikke aldrig god"),
        ("el", "Και από εδώ", "δεν όχι καλά"),
        ("fa", "از که", "نیست خوب بد"),
        ("fi", "ja on", "ei hyvä parempi"),
        ("hi", "और का", "नहीं बहुत"),
        ("hu", "és az", "nem jó rosszul"),
        ("id", "dan yang", "tidak baik"),
        ("lt", "iš už", "ne deja"),
        ("ms", "dan yang", "tidak bank ekonomi"),
        ("ro", "și în", "nu bine frumos"),
        ("sr", "и је kao", "не nije"),
        ("uk", "і що", "не без"),
    ],
)
def test_published_lists_keep_opinions_and_negations(lang, dropped, kept):
    assert words(corpus_of(lang, f"{dropped} {kept}", stem=False)) == kept


def test_given_phrases(tmp_path):
    phrases = ["New York", "new_york_times", "bank of england", "interest rate"]
    (tmp_path / "phrases.txt").write_text("\n".join(phrases))
    texts = ["The New York Times, new. York, Bank of England: interest rates new", "York", ""]
    for option in (phrases, tmp_path / "phrases.txt"):
        corpus = corpus_of("en", *texts, phrases=option)
        assert words(corpus) == "new_york_times new york bank_of_england interest_rates new york"
    assert words(corpus.encode([{"lang": "en", "text": "an interest-rate"}])) == "interest_rates"
    assert (
        words(corpus_of("en", "New York city", phrases=phrases, extra_stop_words=["new york"]))
        == "city"
    )


def test_a_phrase_is_one_word_with_its_underscored_spelling_and_meets_a_lexicon():
    rows = [
        {"lang": "en", "text": "climate change, climate_change and climate changes"},
        {"lang": "de", "text": "Klimawandel"},
    ]
    corpus = Corpus(rows, phrases={"en": ["climate change"]})
    assert corpus.vocabulary["en"] == ("climate_change",)
    lexicon = Lexicon.from_concepts([{"en": "climate change", "de": "Klimawandel"}])
    assert lexicon.word_pairs(corpus, "en", "de").tolist() == [[0, 0]]


def test_planted_phrases_are_found_and_no_others():
    generator = np.random.default_rng(0)
    units = [f"w{number}x" for number in range(100)] + ["new york", "red hot pepper", "sun. moon"]
    texts = [" ".join(generator.choice(units, 40)) for _ in range(100)]
    corpus = corpus_of("en", *texts, phrases=True)
    assert {word for word in corpus.vocabulary["en"] if "_" in word} == {
        "new_york",
        "red_hot_pepper",
    }
    assert "york" not in corpus.vocabulary["en"]
    assert corpus.encode(corpus).fingerprint == corpus.fingerprint
    assert words(corpus_of("en", "alone", "", phrases=True)) == "alone"


def test_texts_split_in_batches_as_they_do_one_by_one(monkeypatch):
    """Half an emoji sends a language down the slower path."""
    odd = [chr(code) for code in range(0x10000) if unicodedata.category(chr(code))[0] == "Z"]
    odd += map(chr, [*range(33), 0x85, 0x180E, 0x200B, 0x2060, 0xFEFF])
    texts = ["", " ", *(f"{mark}river{mark}{mark}U.S.{mark}w{ord(mark)}" for mark in odd)]
    monkeypatch.setattr("crosstopic.corpus.tokens.words._BATCH_LENGTH", 100)
    batched, single = (corpus_of("en", *texts, last) for last in ("end", "end \ud83d"))
    assert batched.fingerprint == single.fingerprint
