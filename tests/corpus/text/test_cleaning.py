import collections
import html
import unicodedata
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosstopic.corpus import (
    Corpus,
    CrosstopicError,
    CrosstopicWarning,
    inspect_documents,
    sample_lexicon,
)
from crosstopic.corpus.text.markup import remove_markup

PLAIN = {"stem": False, "stop_words": None}


def words(text, lang="en", **options):
    corpus = Corpus([{"lang": lang, "text": text}], **PLAIN | options)
    return " ".join(corpus.tokens()["word"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<p>Die B&auml;ckerei&nbsp;ist gro&szlig;<br />", "die bäckerei ist groß"),
        ("Flood warning &amp; closures https://t.co/Ab3xYz9Q", "flood warning closures"),
        ("<li>one</li><li>two<BR>three</li><b>W</b>ord<sup>1</sup>", "one two three word"),
        ('<a href="/x?a=1&b=2" title="a > b" download>here</a>', "here"),
        ("<td nowrap class=cell>cell</td><img src=a/b.png alt='unseen'>", "cell"),
        ("<!DOCTYPE html><style>p {color: red}</style>a<!-- <b>note</b> -->rm", "arm"),
        ("<script>if (a<b) { run('<p>') }</script>seen", "seen"),
        ("<link rel=stylesheet href=a.css><noscript>Enable it</noscript>page", "page"),
        ("fact{{cite web|url=x|title=Source}} here", "fact here"),
        (r"One.\nnext\r\n\nthird\nFourth", "one next third fourth"),
        (r'<p data-x style=""color: red"">a</p><a href=\"x y.html\">b</a>', "a b"),
        ("caf<U+00E9> <U+0001F600> one_x000D_two &amp three", "café one two three"),
        ("use the <script> tag", "use the tag"),
        ("<?xml version='1.0'?><headline><![CDATA[Big news]]></headline><o:p></o:p>", "big news"),
        ("&lt;p&gt;caf&amp;eacute;&lt;/p&gt;", "café"),
        ("<p>write &lt;br&gt; here</p>", "write br here"),
        ("don&#39;t won&#x2019;t &amp;amp; &quot;so&quot", "don't won't so"),
        ('[the report](https://x.org/a_(b) "Title") ![unseen](img/a.png)', "the report"),
        ("[guide](docs/start.md) and [paper][ref]\n\n[ref]: http://x.org/p", "guide and paper"),
        ("# Title\n**bold** _slanted_\n```python\ncode\n```", "title bold slanted code"),
        ("[quote=Ann][b]bold[/b][/quote] [[Target page|label]]", "bold label"),
        ("see www.example.org/page, HTTP://X.ORG or <https://x.org/a>", "see or"),
        ("look pic.twitter.com/Ab3x bit.ly/3xYz", "look"),
        ("mail first.last+tag@mail.example.org or <ann@x.org>", "mail or"),
        ("@ann_b thanks (@bob@social.example.org) #flood", "thanks flood"),
    ],
)
def test_a_readers_words_remain(text, expected):
    with pytest.warns(CrosstopicWarning, match='1 of the 1 documents.*removed.*markup="strip"'):
        assert words(text) == expected


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        "3 < 5 and x > y",
        "if a<b and c>d then",
        "x <y or z=3> w",
        "p<0.05 while q>0.1 holds <3 love",
        "vector<int> and <filename>",
        "AT&T; this&notthat fish&chips;",
        "either/or km/h items[i](x) [sic] apples @ noon",
        r"C:\new\table and $\nu$ {{name}}",
        "an unclosed <!-- comment",
    ],
)
def test_what_only_looks_like_markup_loses_no_word(text):
    assert words(text) == words(text, markup="keep")


@pytest.mark.filterwarnings("error")
def test_the_three_modes():
    text = "<b>rare</b> <unk> &amp; http://x.org/path"
    assert words(text, markup="strip") == "rare"
    assert words(text, markup="keep") == "b rare b unk amp http x.org path"
    assert words("看https://t.cn/A6x新闻@abc你好", "zh", markup="strip") == "看 新闻 你好"
    assert words("<i>a/b</i>", markup="strip", tokenizer=str.split) == "a/b"


@pytest.mark.filterwarnings("error")
def test_what_was_removed_is_counted_and_rare_markup_raises_no_warning():
    texts = ["<b>a</b> &amp; @ann www.x.org, bo@xy.org govern-\nment", *["plain"] * 9]
    corpus = Corpus({"lang": "en", "text": text} for text in texts)
    assert corpus.removed.loc["en"].tolist() == [2, 1, 2, 1, 1]
    expected = "2 tags, 1 entity, 2 addresses, 1 mention, 1 line-end hyphen"
    assert corpus.preprocessing["removed"] == expected


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("en", "govern-\nment ﬁnance", "government finance"),
        (
            "en",
            "govern- \r\n  ment eco\u00ad\nnomic pol\u2010\n\ficy",
            "government economic policy",
        ),
        ("en", "GOVERN-\nMENT anti-\nAmerican", "government anti american"),
        ("en", "well-\nknown, as is well known", "well known as is well known"),
        ("en", "can-\nnot: cannot can not", "cannot cannot can not"),
        ("en", "state-of-\nthe-art pre-\nand post", "state of the art pre and post"),
        ("en", "a dash -\nthen 1990-\n1995", "a dash then"),
        ("de", "Bundes-\nregierung Ein-\nund Ausgang", "bundesregierung ein und ausgang"),
        ("de", "f¨ur (cid:12)Sie", "für sie"),
        ("en", "govern- ment or government", "government or government"),
        ("en", "pre- and post-war, min- or max, minor", "pre and post war min or max minor"),
        ("en", "great- really, car- Pet, carpet", "great really car pet carpet"),
        ("de", "Ver- trag, Vertrag, Ein- und Ausgang", "vertrag vertrag ein und ausgang"),
        ("ru", "прави-\nтельство", "правительство"),
    ],
)
def test_text_from_pdfs(lang, text, expected):
    assert words(text, lang) == expected


def test_new_text_is_cleaned_alike_and_tokens_are_not():
    corpus = Corpus([{"lang": "en", "text": "government is well known"}])
    new = corpus.encode([{"lang": "en", "text": "<p>govern-\nment</p> well-\nknown @ann"}])
    assert corpus.encode([{"lang": "en", "text": "govern- ment"}]).num_tokens == 1
    assert new.tokens()["word"].tolist() == ["government", "well", "known"]
    assert new.unknown_counts.tolist() == [0]

    tokens = ["<b>", "&amp;", "@ann", "New", "York", "the"]
    with pytest.warns(CrosstopicWarning, match="without extra_stop_words or phrases or markup"):
        given = Corpus(
            [{"lang": "en", "tokens": tokens}],
            markup="strip",
            phrases=["New York"],
            extra_stop_words=["the"],
        )
    assert given.tokens()["word"].tolist() == tokens


def test_a_pile_of_marks_is_cut_before_it_is_normalised(monkeypatch, tmp_path):
    lengths, normalize = [], unicodedata.normalize

    def measured(form, text):
        lengths.append(len(text))
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", measured)
    assert words("a" + "\u0301\u200b\u0316" * 100_000 + " word").endswith(" word")
    pile = "a" + "\u0301\u0316" * 10_000
    (tmp_path / "en.csv").write_text(f"text,link,{pile}\ndog,{pile},1\n", encoding="utf-8")
    inspect_documents(tmp_path / "en.csv")
    assert not sample_lexicon().translations(pile, "en", "de")
    with suppress(CrosstopicError):
        Corpus([{"lang": pile, "text": "dog"}], **PLAIN)
    assert 0 < max(lengths) < 1000


@pytest.mark.parametrize(
    "unit", ["<", "&", "<a b='", "<!--", "[", "](", "a.", "a@", "&amp;", "{{|"]
)
def test_long_runs_of_one_mark_lose_no_word(unit):
    found = words(f"<p>first {unit * 20_000} last", markup="strip").split()
    assert (found[0], found[-1]) == ("first", "last")


pieces = [
    *"<>&;/=\"'![]()@.#- \n",
    "<p>",
    "</b>",
    "<!--",
    "-->",
    "<![",
    "amp",
    "&#",
    "9999999",
    "a",
]


@given(st.lists(st.sampled_from(pieces), max_size=25).map("".join))
def test_any_text_is_cleaned_and_escaped_text_comes_back(text):
    assert isinstance(remove_markup(text, "strip", collections.Counter()), str)
    plain = "".join(character for character in text if character not in "&[]@/")
    page = f"<span>{html.escape(plain)}</span>"
    assert remove_markup(page, "auto", collections.Counter()) == plain
