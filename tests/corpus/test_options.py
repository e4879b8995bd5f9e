"""An option is declared once, and whatever takes it follows that declaration."""

import inspect
from dataclasses import fields

import pytest

from crosstopic.corpus import (
    Corpus,
    CrosstopicError,
    inspect_documents,
    read_corpus,
    read_documents,
)
from crosstopic.corpus.formats.detection import FORMATS
from crosstopic.corpus.options import ReadOptions, TextOptions

ROWS = [{"lang": "en", "text": "dog"}]
KINDS = {
    Corpus: [TextOptions],
    read_documents: [ReadOptions],
    read_corpus: [ReadOptions, TextOptions],
    inspect_documents: [ReadOptions, TextOptions],
}


@pytest.mark.parametrize("function", KINDS)
def test_signatures_show_the_options_and_no_other_is_taken(function):
    declared = {each.name: each.default for kind in KINDS[function] for each in fields(kind)}
    shown = {name: each.default for name, each in inspect.signature(function).parameters.items()}
    assert declared.items() <= shown.items() and "options" not in shown
    with pytest.raises(CrosstopicError, match=f"no option 'mindf'; .* {', '.join(declared)}$"):
        function(ROWS if function is Corpus else "en.csv", mindf=2)


def test_docstrings_give_each_meaning_and_each_format():
    for function in (Corpus, read_documents):
        assert all(
            each.metadata["meaning"] in function.__doc__ for each in fields(*KINDS[function])
        )
    assert all(name in read_documents.__doc__ for name in FORMATS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stop_words": "english"}, "no file 'english'"),
        ({"stop_words": True}, "stop_words must be"),
        ({"extra_stop_words": "said"}, "extra_stop_words: there is no file 'said'"),
        ({"extra_stop_words": [1]}, "extra_stop_words must be"),
        ({"phrases": "new york"}, "phrases: there is no file 'new york'"),
        ({"phrases": 2}, "phrases must be"),
        ({"markup": True}, "markup must be"),
        ({"stem": "porter"}, "stem must be"),
        ({"stem": len}, "must return a string"),
        ({"tokenizer": "jieba"}, "tokenizer must be"),
        ({"tokenizer": str.lower}, "must return a list of strings"),
        ({"min_df": -1}, "min_df must be"),
        ({"max_df": 1.5}, "max_df must be"),
        ({"max_df": float("nan")}, "max_df must be"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(CrosstopicError, match=message):
        Corpus(ROWS, **options)
