"""Invented entries, laid out as in the published dictionaries and wordnets."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lexicon_files import write

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, read_lexicon
from crosstopic.corpus.lexicons.freedict import parse_article

pytestmark = pytest.mark.filterwarnings("error::crosstopic.corpus.errors.CrosstopicWarning")


def dictd(folder, pair, *articles, about="A dictionary"):
    index, data = "", b""
    for number, article in enumerate([f"00-database-short\n{about}", *articles]):
        encoded = f"{article}\n".encode()
        span = (base64.b64encode(n.to_bytes(3)).decode() for n in (len(data), len(encoded)))
        index += "\t".join([f"word{number}" if number else "00databaseshort", *span]) + "\n"
        data += encoded
    write(folder, f"freedict-{pair}.index", index)
    (folder / f"freedict-{pair}.dict").write_bytes(data)
    return read_lexicon(folder / f"freedict-{pair}.dict")


def senses(lexicon):
    return [" = ".join("|".join(words) for words in each.values()) for each in lexicon.concepts]


def test_definitions_and_their_numbers_are_no_translations(tmp_path):
    lexicon = dictd(
        tmp_path,
        "deu-spa",
        "Apfel /apfl/ <n, masc>\nmanzana 2.\nFrucht, Obst\n 3.\nBaum",
        "Hund <n>\nperro, can\nHaustier",
        "du\n1. tú 2.\n2. Person\n 3.\nAnrede\n2. uno\n3. Fall, selten\n3. vos#Pronombre\n4. ti",
    )
    expected = ["Apfel = manzana", "Hund = perro|can", "du = tú", "du = uno", "du = vos", "du = ti"]
    assert senses(lexicon) == expected
    about = "English-日本語 (にほんご) FreeDict+WikDict dictionary"
    japanese = dictd(tmp_path, "eng-jpn", "cat //kat// //kæt// <n>\n猫, ネコ\npet", about=about)
    assert senses(japanese) == ["cat = 猫|ネコ"]


def test_parts_of_speech_with_phrases_and_inflected_forms(tmp_path):
    lexicon = dictd(
        tmp_path,
        "eng-pol",
        "salt /sɔ:lt/\nI.  <N> 1.  [chem]  sól\n 2. salts  sole\n 3.  sea salt (:sea :salt)\n"
        " - sól morska\nII.  <V>  solić (sth - coś)\nIII.  <V Phras>salt away  1.  chować\n"
        " 2.  odkładać",
        'cat /kæt/ <N>\n  a. kot\n      "a fat cat"  - gruby kot\n b.\n   See also: {kitten}',
        "grey, grey-ish /greɪ/ <Adj>\n  szary, siwy",
    )
    assert senses(lexicon) == [
        "salt = sól",
        "salt = solić",
        "cat = kot",
        "grey|grey-ish = szary|siwy",
    ]


@pytest.mark.parametrize(
    ("pair", "article", "expected"),
    [
        ("jpn-eng", " [ichi1]  飲む /a/,  () のむ /b/\n(verb)\nto drink", ["飲む|のむ = drink"]),
        (
            "eng-tur",
            "tea\n1. çay.\n2. ikindi. tea cup fincan\n3. kupa",
            ["tea = çay", "tea = ikindi"],
        ),
        ("eng-hun", "fire\ntûz; erô", ["fire = tűz|erő"]),
    ],
)
def test_other_habits(tmp_path, pair, article, expected):
    assert senses(dictd(tmp_path, pair, article)) == expected


pieces = [
    "\n",
    " ",
    "  ",
    "1.",
    "2.",
    "I.",
    "a.",
    "<N>",
    "<V Phras>",
    "/",
    ", ",
    " - ",
    "(",
    "word",
]


@given(st.lists(st.sampled_from(pieces), max_size=30).map("".join), st.sampled_from(["tr", "en"]))
def test_any_article_gives_tidy_terms(article, lang):
    headwords, translations = parse_article(article, None, lang)
    assert all(
        term and term == term.strip() for terms in (headwords, *translations) for term in terms
    )


def lmf(path, element, name, body):
    lexicon = f'<{element} id="{name}" language="en">{body}</{element}>'
    return write(path.parent, path.name, f"<LexicalResource>{lexicon}</LexicalResource>")


def entry(word, synset):
    sense = f'<Sense id="{word}-1" synset="{synset}"/>'
    return f'<LexicalEntry id="{word}"><Lemma writtenForm="{word}"/>{sense}</LexicalEntry>'


def test_an_extension_is_read_with_its_base(tmp_path):
    base = lmf(tmp_path / "base.xml", "Lexicon", "base", entry("dog", "s1") + '<Synset id="s1"/>')
    additions = (
        f'<Extends id="base" version="1"/>{entry("hound", "s1")}'
        '<ExternalLexicalEntry id="dog"><Sense id="dog-2" synset="s2"/></ExternalLexicalEntry>'
        '<ExternalSynset id="s1"><SynsetRelation relType="hyponym" target="s2"/></ExternalSynset>'
        '<Synset id="s2"/>'
    )
    extension = lmf(tmp_path / "more.xml", "LexiconExtension", "more", additions)
    for paths in ((base, extension), (extension, base)):
        lexicon = read_lexicon(*paths)
        assert (senses(lexicon), lexicon.parents) == (["dog|hound", "dog"], ((), (0,)))
    with pytest.raises(CrosstopicError, match=r"more\.xml: extends the wordnet 'base'"):
        read_lexicon(extension)


def test_tei_includes_the_files_of_its_folder(tmp_path):
    def main(*names):
        includes = "".join(f'<xi:include href="{name}"/>' for name in names)
        title = "<titleStmt><title>English-Polish FreeDict</title></titleStmt>"
        header = f'<teiHeader>{title}<xi:include href="../licence.xml"/></teiHeader>'
        return write(tmp_path, "tei/all.tei", f"<TEI>{header}<body>{includes}</body></TEI>")

    sense = '<sense><cit type="trans"><quote>{}</quote></cit></sense>'.format
    cat = f"<entry><form><orth>cat</orth></form>{sense('kot')}<re>{sense('kocur')}</re></entry>"
    write(tmp_path, "outside.xml", f"<div>{cat}</div>")
    path = main("letters/c.xml")
    write(tmp_path, "tei/letters/c.xml", f'<div>{cat}<xi:include href="../all.tei"/></div>')
    assert senses(read_lexicon(path)) == ["cat = kot"]
    for name in ("letters/d.xml", "../outside.xml"):
        with pytest.raises(CrosstopicError, match=f"includes '{name}', which is no file in"):
            read_lexicon(main(name))


ENGLISH = ["and", "with", "but", "they", "from", "which", "under", "dog", "cat", "house"]
GERMAN = ["und", "mit", "aber", "sie", "von", "welche", "unter", "Hund", "Katze", "Haus"]


@pytest.mark.parametrize(
    ("name", "first", "second", "doubt"),
    [
        ("en-ru", ENGLISH, GERMAN, "100% of its ru entries are in another script"),
        ("en-de", ENGLISH, [f"{word} 2." for word in GERMAN], "sense numbers"),
        ("en-de", ENGLISH, [f"das Wort {word} ist ein Wort" for word in GERMAN], "definitions"),
    ],
)
def test_a_lexicon_that_looks_wrong_is_warned_of(tmp_path, name, first, second, doubt):
    def pairs(name, *columns):
        return write(tmp_path, f"{name}.tsv", "\n".join(map("\t".join, zip(*columns, strict=True))))

    assert len(read_lexicon(pairs("de-en", GERMAN, ENGLISH))) == 10
    with pytest.warns(CrosstopicWarning, match=f"looks wrong: .*{doubt}"):
        read_lexicon(pairs(name, first, second))


@pytest.mark.parametrize(("lang", "words"), [("de", GERMAN), ("zh", "和与但他从哪下狗猫家")])
def test_a_word_list_whose_columns_are_swapped_is_turned_round(tmp_path, lang, words):
    rows = map("\t".join, zip(words, ENGLISH, strict=True))
    with pytest.warns(CrosstopicWarning, match="were swapped") as caught:
        lexicon = read_lexicon(write(tmp_path, f"en-{lang}.tsv", "\n".join(rows)))
    assert len(caught) == 1 and lexicon.translations("dog", "en", lang) == {words[7]}
