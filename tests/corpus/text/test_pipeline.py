import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, read_documents
from crosstopic.corpus.text.pipeline import Pipeline
from crosstopic.corpus.text.stop_words import default_stop_words

pytestmark = pytest.mark.filterwarnings("error::crosstopic.corpus.errors.CrosstopicWarning")

PLAIN = {"stem": False, "stop_words": None}


def words(lang, text, **options):
    return Corpus([{"lang": lang, "text": text}], **options).tokens()["word"].tolist()


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("en", "The dogs and a dog don’t run; it's the dog's.", "dog dog don't run dog"),
        ("de", "Die Häuser und das Haus, z. B. an der Straße", "haus haus straße"),
        ("es", "Los gatos y el gato de la niña", "gato gato niña"),
        ("ru", "Книги и книга на столе", "книга книга столе"),
        ("ar", "الكتاب في كتاب", "كتاب كتاب"),
        ("zh", "我们在北京大学学习Python和café。", "北京大学 学习 python café"),
        ("fr", "L'eau et les eaux", "eau eau"),
        ("tr", "IŞIK ve İstanbul", "ışık istanbul"),
    ],
)
def test_default_pipelines(lang, text, expected):
    assert words(lang, text) == expected.split()


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("de", "Öl", "öl"),
        ("zh", "水", "水"),
        ("ta", "தமிழ்", "தமிழ்"),
        ("hi", "हिन्दी भाषा।", "हिन्दी भाषा"),
        ("ko", "한국어 단어", "한국어 단어"),
        ("fr", "café cafe\u0301", "café café"),
        ("de", "\ufeffSil\u00adben\u200btren\u2060nung\u200e", "silbentrennung"),
        ("en", "ﬁsh Ｆｉｓｈ Java™ m²", "fish fish java m"),
        ("en", "mp3 x11 2024 3.14 well-known snake_case", "mp3 x11 well known snake_case"),
        ("en", "cut\ud83d off\0here", "cut off here"),
        ("ar", "كِتَابٌ كتـــاب ﻛﺘﺎﺏ", "كتاب كتاب كتاب"),
        ("ar", "أحمد احمد أحمد", "أحمد أحمد أحمد"),
        ("he", "שָׁלוֹם", "שלום"),
        ("ru", "моло\u0301ко бе\u0300лый", "молоко белый"),
        ("ru", "ёлка елка ёлка", "ёлка ёлка ёлка"),
        ("de", "Straße STRASSE Straße", "straße straße straße"),
        ("zh", "電腦，电脑", "电脑 电脑"),
        ("zh", "我们喜欢这里的图 书馆和很多朋\n友", "我们 喜欢 这里 的 图书馆 和 很多 朋友"),
        ("zh", "中 国 经 济", "中国 经济"),
        ("zh", "北京 大学 学生", "北京 大学 学生"),
        ("zh", "电脑\0网络\ud83d", "电脑 网络"),
    ],
)
def test_spelling(lang, text, expected):
    assert words(lang, text, **PLAIN) == expected.split()


@pytest.mark.parametrize(
    ("lang", "kept"),
    [
        ("en", "good great bad best not no never very too computer system work world"),
        ("de", "gut schlecht nicht kein nie ohne sehr leider jahr mensch zeit"),
        ("es", "bueno bien malo no nunca sin muy estado trabajo"),
        ("ru", "хорошо плохо не нет никогда без очень время человек"),
        ("ar", "جيد سيئ لا لم لن ليس غير جدا"),
        ("zh", "好 坏 不 没有 很 人"),
        ("fr", "bon mauvais pas jamais sans"),
        ("it", "buono male non mai senza"),
        ("nl", "goed slecht niet geen"),
        ("pl", "dobry zły nie bez"),
        ("pt", "bom mau não nunca sem"),
        ("sv", "bra dålig inte aldrig"),
        ("tr", "iyi kötü değil yok"),
    ],
)
def test_stop_lists_drop_function_words_alone(lang, kept):
    text = " . ".join([*kept.split(), *default_stop_words(lang)])
    corpus = Corpus([{"lang": lang, "text": text}], stem=False)
    assert corpus.tokens()["word"].tolist()[: len(kept.split())] == kept.split()
    assert corpus.num_tokens == len(kept.split())


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("über\nSTRASSE\n", "utf-8"),
        ("Über \r\n\r\nstraße", "utf-8-sig"),
        ("über\r\nstraße\r\n", "utf-16"),
        ("über\rstraße\r", "utf-8"),
        ("# haus\nüber | haus\nstraße # haus", "utf-8"),
        ('["über", "straße"]', "utf-8"),
        ("'über'; 'straße'", "utf-8"),
        ("über|straße", "utf-8"),
        (unicodedata.normalize("NFD", "über,straße"), "utf-8"),
    ],
)
def test_stop_list_files(tmp_path, content, encoding):
    path = tmp_path / "stop.txt"
    path.write_bytes(content.encode(encoding))
    for option in (path, str(path), {"DE": path}):
        assert words("de", "über die Straße Haus", stop_words=option) == ["die", "haus"]


def test_a_stop_list_in_a_guessed_encoding(tmp_path):
    (tmp_path / "stop.txt").write_bytes("für\nüber\n".encode("cp1252"))
    with pytest.warns(CrosstopicWarning, match="not UTF-8.*save it as UTF-8$"):
        assert words("de", "über Haus", stop_words=tmp_path / "stop.txt") == ["haus"]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", ".*empty"), (bytes(range(256)), "is not a text file.*save it as UTF-8$")],
    ids=["empty", "binary"],
)
def test_a_stop_list_without_words_is_an_error(save, content, message):
    with pytest.raises(CrosstopicError, match=rf"stop\.txt: {message}"):
        words("de", "Haus", stop_words=save("stop.txt", content))


def test_an_iterator_of_stop_words_serves_every_language():
    rows = [{"lang": lang, "text": "hand arm"} for lang in ("en", "de")]
    corpus = Corpus(rows, stop_words=iter(["Hand"]))
    assert dict(corpus.vocabulary) == {"en": ("arm",), "de": ("arm",)}


def test_own_functions():
    def tokenizer(text):
        return text.split("/")

    assert words("en", "New York/the/C++/ /42", tokenizer=tokenizer) == ["new york", "c++", "42"]
    assert words("en", "carpet car cart", stem=lambda word: word[:3]) == ["car"] * 3


@pytest.mark.parametrize(
    ("lang", "text", "options", "message"),
    [
        ("sw", "habari", {"stop_words": None}, "no stemmer for 'sw'"),
        ("ta", "தமிழ்", {}, "no stop list for 'ta'"),
        ("bo", "བོད་སྐད", PLAIN, "tokenizer"),
        ("en", "我们在北京大学学习", {}, "tokenizer"),
        ("en", "new york", {"stop_words": ["new york"]}, "never match.*'new york'"),
        ("en", "dog", {"min_df": {"fr": 2}}, "min_df names 'fr'"),
    ],
)
def test_doubts(lang, text, options, message):
    with pytest.warns(CrosstopicWarning, match=message) as caught:
        assert words(lang, text, **options)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_segmenter_or_a_quoted_name_raises_no_doubt():
    assert words("ja", "学校へ", tokenizer=list, **PLAIN) == ["学", "校", "へ"]
    assert "東京" in words("en", "Tokyo is written 東京 in Japanese")


def test_a_language_without_a_stop_list_is_still_stemmed():
    assert words("fi", "talo talossa", stop_words=None) == ["talo", "talo"]


awkward = st.sampled_from(" \n\r\x85\u200b\u0301\u00a0´'Σİßё中國ـَ½") | st.characters()


@given(st.sampled_from(["en", "de", "ar", "ru", "tr"]), st.text(awkward, max_size=30))
def test_taking_pieces_apart_changes_no_word(lang, text):
    pipeline = Pipeline(lang, "builtin")
    in_pieces = [word for piece in pipeline.words_of_pieces(text.split()) for word in piece]
    assert in_pieces == pipeline.words(text)


@given(st.sampled_from(["en", "ar", "zh"]), st.lists(st.text(awkward, max_size=5), max_size=5))
def test_entries_are_normalised_alike_together_and_alone(lang, entries):
    pipeline = Pipeline(lang, "builtin")
    assert pipeline.normalize(entries) == [pipeline.normalize([entry])[0] for entry in entries]


def test_segmented_chinese_news_keeps_its_words(data_dir):
    texts = read_documents(data_dir / "corpora/ecnews/zh.jsonl.gz")["text"][:3000]
    pipeline = Pipeline("zh", "builtin")
    assert sum(pipeline.words(text) == text.split() for text in texts) > 0.99 * len(texts)
