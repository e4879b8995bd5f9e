"""Escapes, garbled letters, wildcards, Vietnamese, and text in two languages."""

import pandas as pd
import pytest

from crosstopic.corpus import Corpus, CrosstopicWarning
from crosstopic.corpus.text import segmentation

pytestmark = pytest.mark.filterwarnings("error::crosstopic.corpus.CrosstopicWarning")


def corpus_of(text, lang="en", **options):
    plain = {"stem": False, "stop_words": None, "markup": "strip"}
    return Corpus([{"lang": lang, "text": text}], **plain | options)


def words(*arguments, **options):
    return " ".join(corpus_of(*arguments, **options).tokens()["word"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"ship\nharbour \nquay\tdock\\nport", "ship harbour quay dock port"),
        (r"Gr\u00fcn \ud83d\ude00 don\'t caf\xe9", "grün don't café"),
        (r"b'tall ship' [b'Gr\xc3\xbcn', b'don\xe2\x80\x99t']", "tall ship grün don't"),
        ("\x1b[31mship\x1b[0m \\x1b[1;32mmast \\033[0mkeel ESC[31msail", "ship mast keel sail"),
        ("Â£5 GrÃ¼n donâ€™t voilÃ\xa0 Ãœber groÃŸ", "grün don't voilà über groß"),
        ("Grün und GrÃƒÂ¼n", "grün und grün"),
        ("Gr√ºn", "grün"),
        ("ï»¿ship", "ship"),
        (r"u'tall ship' Gr\303\274n", "tall ship grün"),
        (r"Q:\nwhy 5$\nA:\nsee\nuser_name", "q why a see user_name"),
        ("Gr%C3%BCn Gr=C3=BCn tall%20ship https://a.org/b%20c", "grün grün tall ship"),
        ("5%20 x=BAD", "x bad"),
        ("ÐŸÑ€Ð¸Ð²ÐµÑ‚", "привет"),
        ("РџСЂРёРІРµС‚", "привет"),
        ("“IRMÃ” e IRMÃ\xa0E SÃO »Fuß« CAFÉ®", "irmã e irmã e são fuß café"),
        (r"C:\new\table notes\today.txt \\nas\team", "c new table notes today txt nas team"),
        (r"$\theta$ \textbf{a} \nu \times b", "theta textbf a nu times b"),
        (r"a\,\rightarrow\,b", "a rightarrow b"),
        (r"\alpha \newline", "alpha newline"),
        ("B'nai b'rith, the club's dogs' plan b", "b'nai b'rith the club's dogs plan b"),
    ],
)
def test_the_words_that_were_meant_and_no_others(text, expected):
    assert words(text) == expected


def test_a_stored_corpus_keeps_the_rules_of_its_version():
    corpus = corpus_of("ship nharbour harbour grã grün economy", stop_words=["other"])
    meta, arrays = corpus._to_state()
    meta["languages"][0] |= {"version": 2, "stop_words": ["econom*"]}
    new = [{"lang": "en", "text": r"ship\nharbour GrÃ¼n economy"}]
    old = Corpus._from_state(meta, arrays).encode(new)
    assert old.tokens()["word"].tolist() == ["ship", "nharbour", "grã", "economy"]
    assert corpus.encode(new).tokens()["word"].tolist() == ["ship", "harbour", "grün", "economy"]


def test_a_wildcard_stops_written_words():
    text = "Economy economic economist ecology running runs folk f**k"
    stopped = ["ECONOM*", "*ing", "*", "f**k"]
    assert words(text, stem=True, extra_stop_words=stopped) == "ecology runs folk"


def test_vietnamese_has_words_and_one_place_for_a_tone(monkeypatch):
    text = "Học sinh yêu hòa bình, hoà bình"
    with monkeypatch.context() as patch, pytest.warns(CrosstopicWarning, match=r"\[vietnamese\]"):
        patch.setattr(segmentation, "has_segmenter", lambda lang: False)
        assert words(text, "vi") == "học sinh yêu hoà bình hoà bình"
    pytest.importorskip("pyvi")
    corpus = corpus_of(f"{text}. Bao giờ?", "vi", stop_words=["bao giờ"])
    assert corpus.tokens()["word"].tolist() == ["học_sinh", "yêu", "hoà_bình", "hoà_bình"]
    assert corpus.lookup("vi", ["Hòa bình"]).tolist() == [0]


def test_stop_words_may_name_languages():
    text = "der Hafen and the ship"
    assert words(text, "de", stop_words=["de", "en"]) == "hafen ship"
    assert words(text, "de", stop_words=["German", "English"]) == "hafen ship"
    assert words("de la casa", "es", stop_words=["de", "la"]) == "casa"
    with pytest.warns(CrosstopicWarning, match=r"name languages.*\['de', 'en'\]"):
        assert words(text, "de", extra_stop_words=["en"]) == text.lower()


def test_another_language_among_the_documents_is_named():
    texts = ["Das Schiff liegt im Hafen"] * 40 + ["The ship and the crew of it are here"] * 10
    with pytest.warns(CrosstopicWarning, match="'de' hold English too.*--stop-words de=de,en"):
        Corpus(pd.DataFrame({"lang": "de", "text": texts}))
    Corpus(pd.DataFrame({"lang": "de", "text": texts}), stop_words=["de", "en"])
    Corpus([{"lang": "en", "text": "Men die in war. " * 50}])
