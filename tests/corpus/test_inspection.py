import json

import numpy as np
import pandas as pd
import pytest

from crosstopic.corpus import Corpus, CrosstopicError, Lexicon, inspect_documents

pytestmark = pytest.mark.filterwarnings("error::crosstopic.corpus.errors.CrosstopicWarning")


def translations(size=60):
    """Pairs of about equal lengths, in two made-up languages."""
    generator, rows = np.random.default_rng(0), []
    for link, length in enumerate(generator.integers(20, 80, size)):
        for lang in ("l1", "l2"):
            text = " ".join(f"{lang}w{word}" for word in generator.integers(0, 500, length))
            rows.append({"id": f"d{link}", "lang": lang, "link": f"k{link}", "text": text})
    return pd.DataFrame(rows)


SOUND = translations()
PLAIN = {"stem": False, "stop_words": None}
IS_SECOND = SOUND.lang == "l2"


def changed(rows, column, values):
    documents = SOUND.copy()
    documents.loc[rows, column] = values
    return documents


def test_the_counts_are_those_of_the_documents():
    rows = [
        {"lang": "en", "link": 1, "text": "dogs chase dogs <b>often</b>", "year": 2020},
        {"lang": "en", "link": 2, "text": "cats", "year": 2020},
        {"lang": "en", "text": "cats "},
        {"lang": "de", "link": 1, "text": "Hunde jagen"},
        {"lang": "de", "link": 2, "text": " "},
    ]
    lexicon = Lexicon.from_concepts([{"en": "dog", "de": "Hund"}, {"en": "cat", "de": "Katze"}])
    found = inspect_documents(rows, lexicon=lexicon, num_words=2)
    record = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert record["languages"]["en"] == {
        **{"documents": 3, "linked": 1, "blank": 0, "repeats": 1, "tokens": 6, "words": 4},
        **{"shortest": 1, "median": 1, "longest": 4, "coverage": 2 / 6},
    }
    assert (record["languages"]["de"]["blank"], record["removed"]["en"]["tags"]) == (1, 2)
    assert record["links"] == [{"source": "en", "target": "de", "links": 1}]
    assert record["commonest_words"]["en"] == ["cats", "dogs"]
    assert record["columns"] == {"year": "number: from 2020 to 2020, 3 blank"}
    assert "markup" in found.problems[0]
    assert "--model tree-pltm --topics 5 --out" in str(found) and "alpha" not in str(found)
    unlinked = [{name: row[name] for name in ("lang", "text")} for row in rows]
    for own, model in ((None, "encoder-transfer"), (lexicon, "word-transfer")):
        options = inspect_documents(unlinked, lexicon=own).fit_options
        assert options == {"--model": model, "--topics": "5"}


def test_stray_rows_change_no_advice():
    strays = pd.DataFrame({"id": list("xyz"), "lang": "l3", "text": "one two"})
    for documents in (translations(100), SOUND[IS_SECOND]):
        alone, mixed = (
            inspect_documents(each, **PLAIN) for each in (documents, pd.concat([strays, documents]))
        )
        assert mixed.fit_options == alone.fit_options


def test_sound_documents_raise_no_doubt():
    found = inspect_documents(Corpus(SOUND, **PLAIN))
    assert (found.problems, found.fit_options) == ([], {"--model": "pltm", "--topics": "5"})


FAULTS = {
    "are blank, such as 'd1' in l1": changed(2, "text", ""),
    "no word left": changed(2, "text", "1 2 3"),
    "repeat an earlier": changed(2, "text", SOUND.text[0]),
    "garbled": changed(2, "text", SOUND.text[2] + " fÃ¼r"),
    "very text of their partner": changed(1, "text", SOUND.text[0]),
    "links may have slipped": changed(IS_SECOND, "link", np.roll(SOUND.link[IS_SECOND], 1)),
    "the link 'other' ties 25": changed(slice(0, 49), "link", "other"),
    "l1, l2: under 10%": changed(slice(4, None), "link", None),
    "--columns link=id": SOUND.drop(columns="link"),
    "no links tie": SOUND.drop(columns="link").assign(id=np.roll(SOUND.id, 1)),
    "l1: .*half of the documents .*said": SOUND.assign(text=SOUND.text + " said"),
    "link.s. join training and test": SOUND.assign(split=np.where(IS_SECOND, "test", "Train")),
    "1 of 2 test documents are in the training": changed(0, "text", SOUND.text[2]).assign(
        split=np.where(SOUND.index < 2, "test", "train")
    ),
}


@pytest.mark.parametrize("sign", FAULTS)
def test_a_planted_fault_is_named(sign):
    problems = pd.Series(inspect_documents(FAULTS[sign], **PLAIN).problems, dtype=object)
    assert problems.str.contains(sign).sum() == 1


def test_a_wrong_language_and_a_useless_lexicon_are_named():
    german = "Die Kinder spielen nach der Schule auf der Wiese hinter dem alten Bahnhof."
    rows = [{"lang": lang, "text": german} for lang in ("en", "de", "fr")]
    lexicon = Lexicon.from_concepts([{"en": "dog", "de": "Hund"}])
    found = inspect_documents(rows, lexicon=lexicon)
    problems = "\n".join(found.problems)
    assert "en: 1 of 1 sampled documents look like de" in problems
    assert "de: 1 of 1" not in problems
    assert "lacks fr" in problems and "only 0% of the en tokens" in problems
    assert "--model encoder-transfer" in found.command and "--lexicon" not in found.command


def test_files_take_the_options_of_reading_and_of_preprocessing(tmp_path):
    (path := tmp_path / "my notes.csv").write_text("body\nThe rivers\n")
    found = inspect_documents(path, lang="en", columns={"text": "body"}, stop_words=None)
    assert found.commonest_words == {"en": ["rivers", "the"]}
    assert f"'{path}'" in found.command
    with pytest.raises(CrosstopicError, match="min_df does not apply to a Corpus"):
        inspect_documents(found.corpus, min_df=2)
    with pytest.raises(CrosstopicError, match="lang does not apply to a DataFrame"):
        inspect_documents(SOUND, lang="en")
