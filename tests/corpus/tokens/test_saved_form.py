import contextlib
import copy
import datetime
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning

DOCUMENTS = pd.DataFrame(
    {
        "lang": ["de", "zh", "l1"],
        "text": ["Die Straßen, eine Straße", "中国", None],
        "tokens": [None, None, ["nan", "", "a\0b"]],
        "link": [7, 7, None],
        "response": [1.5, None, 2],
    }
)
DAYS = pd.to_datetime(["2020-03-29 01:30", None, "2021-01-01 00:00"])
EXTRAS = {
    "integers": np.int16([1, 2, 3]),
    "floats": np.float32([1, np.nan, np.inf]),
    "flags": [True, False, True],
    "nullable": pd.array([2**60 + 1, None, 3], "Int64"),
    "maybe": pd.array([True, None, False], "boolean"),
    "strings": pd.array(["NA", None, ""], "string"),
    "broken": pd.Series(["\ud83d", None, "x"], dtype=object),
    "days": DAYS,
    "zoned": DAYS.tz_localize("Europe/Berlin"),
    "offset": DAYS.tz_localize(datetime.timezone(datetime.timedelta(hours=2))),
    "durations": DAYS - DAYS[0],
    "months": DAYS.to_period("M"),
    "grades": pd.Categorical(["b", None, "a"], ["b", "a", "c"], ordered=True),
    "lists": [["x"], [], None],
    "nested": [{"a": [1, (2, 3)], 4: None}, {1, 2}, [1.5, "x"]],
    "mixed": pd.Series([datetime.date(2020, 1, 2), np.nan, pd.NA], dtype=object),
    "moments": pd.Series([DAYS[0], datetime.time(1, 2), pd.NaT], dtype=object),
    7: [None, None, None],
}
FULL = Corpus(DOCUMENTS.join(pd.DataFrame(EXTRAS)))


def reloaded(corpus, **functions):
    meta, arrays = corpus._to_state()
    assert all(array.ndim == 1 and array.dtype.kind in "iuf" for array in arrays.values())
    return Corpus._from_state(json.loads(json.dumps(meta, allow_nan=False)), arrays, **functions)


@pytest.mark.parametrize(
    "corpus",
    [
        FULL,
        FULL.with_tokens([0], [0, 0, 1, 1]),
        FULL.encode([{"lang": "zh", "id": 1, "text": "美国"}] * 2),
        FULL.encode([]),
        FULL.encode(FULL.documents[:0]),
    ],
)
def test_a_corpus_comes_back_whole(corpus):
    back = reloaded(corpus)
    pd.testing.assert_frame_equal(back.documents, corpus.documents, check_exact=True)
    assert back.fingerprint == corpus.fingerprint
    assert back.unknown_counts.tolist() == corpus.unknown_counts.tolist()


def test_other_objects_become_text():
    extras = {"price": [Decimal("1.10"), np.arange(2), None], "band": pd.cut([1, 2, 3], [0, 2, 4])}
    back = reloaded(Corpus(DOCUMENTS.assign(**extras))).documents
    assert back["price"].tolist() == ["1.10", [0, 1], None]
    assert back["band"].tolist() == ["(0, 2]", "(0, 2]", "(2, 4]"]


def test_the_pipeline_outlives_its_stop_list_file(tmp_path):
    path = tmp_path / "stop.txt"
    path.write_text("dogs")
    corpus = Corpus([{"lang": "en", "text": "dog cat cat"}], stop_words=path)
    path.unlink()
    unseen = reloaded(corpus).encode([{"lang": "en", "text": "dogs cats the"}])
    assert unseen.tokens()["word"].tolist() == ["cat"]
    assert unseen.unknown_counts.tolist() == [1]


@pytest.mark.parametrize(("option", "function"), [("tokenizer", str.split), ("stem", str.upper)])
def test_own_functions_must_be_handed_back(option, function):
    rows = [{"lang": "en", "text": "dog"}, {"lang": "de", "text": "Hunde, Hund"}]
    corpus = Corpus(rows, **{option: {"en": function}})
    back = reloaded(reloaded(corpus))
    assert back.fingerprint == corpus.fingerprint
    assert back.lookup("en", ["dog"]).tolist() == [0]
    assert back.encode([{"lang": "en", "tokens": ["dog"]}, rows[1]]).num_tokens == 3
    with pytest.raises(CrosstopicError, match=rf"load\(path, {option}=...\)"):
        back.encode(rows)
    for argument in (function, {"EN": function}):
        assert reloaded(corpus, **{option: argument}).encode(rows).fingerprint == corpus.fingerprint
    with pytest.warns(CrosstopicWarning, match=f"{option} is not used"):
        reloaded(FULL, **{option: function})


@pytest.mark.parametrize(
    ("name", "damaged"),
    [
        ("word_ids", np.int32([0, 0, 1, 0, 1, 2])),
        ("word_ids", np.int32([0, 0, 0, 0, 1, -1])),
        ("word_ids", FULL.word_ids.astype(float)),
        ("word_ids", FULL.word_ids[None]),
        ("word_ids", FULL.word_ids[:-1]),
        ("document_offsets", np.int64([0, 3, 2, 6])),
        ("document_offsets", np.int64([1, 2, 3, 6])),
        ("unknown_counts", np.int64([0, -1, 0])),
    ],
)
def test_damaged_tokens_are_refused(name, damaged):
    meta, arrays = FULL._to_state()
    with pytest.raises(CrosstopicError, match="damaged"):
        Corpus._from_state(meta, arrays | {name: damaged})


def test_every_array_is_needed_in_full():
    meta, arrays = FULL._to_state()
    for name, array in arrays.items():
        rest = {key: value for key, value in arrays.items() if key != name}
        for damaged in (rest, rest | {name: np.append(array, np.ones(1, array.dtype))}):
            with pytest.raises(CrosstopicError, match="damaged"):
                Corpus._from_state(meta, damaged)


def test_a_newer_state_says_so():
    meta, arrays = FULL._to_state()
    with pytest.raises(CrosstopicError, match="newer version"):
        Corpus._from_state(meta | {"version": meta["version"] + 1}, arrays)


STATE = FULL._to_state()
JUNK = [None, -1, 1.5, True, [], {}, ["x"], "", "O", "U9", "text", "json", "lists", "array", "zh"]


@settings(max_examples=200)
@given(st.data())
def test_any_damage_gives_our_error_or_a_usable_corpus(data):
    meta, arrays = copy.deepcopy(STATE)
    if data.draw(st.booleans()):
        entry = data.draw(st.sampled_from([meta, *meta["languages"], *meta["columns"]]))
        entry[data.draw(st.sampled_from(sorted(entry)))] = data.draw(st.sampled_from(JUNK))
    else:
        array = arrays[data.draw(st.sampled_from([key for key in arrays if arrays[key].size]))]
        raw = array.view(np.uint8)
        raw[data.draw(st.integers(0, len(raw) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(CrosstopicError):
        corpus = Corpus._from_state(meta, arrays)
        assert len(corpus.tokens()) == corpus.num_tokens
        assert len(corpus.encode(corpus)) == len(corpus.documents) == 3


def test_the_options_are_stored_and_described():
    options = {"phrases": ["new york"], "extra_stop_words": {"said"}, "markup": "strip"}
    corpus = Corpus(
        [{"lang": "en", "text": "<x>New York said hello"}], min_df=np.int64(1), **options
    )
    back = reloaded(corpus)
    unseen = back.encode([{"lang": "en", "text": "said<hello> New York"}])
    assert unseen.tokens()["word"].tolist() == ["new_york"]
    assert back.preprocessing == {
        "preprocessing": "markup strip, default stop words, extra stop words (said), "
        "phrases given (1), Snowball stems, min_df 1, max_df 1.0",
        "removed": "1 tag",
    }


# A corpus that version 0.1 stored, and the word ids that it gave to new text.
SAVED = json.loads((Path(__file__).parent / "saved" / "release.json").read_text(encoding="utf-8"))


def test_a_released_corpus_keeps_its_rules_even_when_saved_again():
    arrays = {name: np.array(values, dtype) for name, (dtype, values) in SAVED["arrays"].items()}
    released = Corpus._from_state(SAVED["meta"], arrays)
    for corpus in (released, Corpus._from_state(*released._to_state())):
        new = corpus.encode(SAVED["new"])
        assert new.word_ids.tolist() == SAVED["word_ids"]
        assert new.unknown_counts.tolist() == SAVED["unknown_counts"]
        assert corpus.fingerprint == SAVED["fingerprint"]
