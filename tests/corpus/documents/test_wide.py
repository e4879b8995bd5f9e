"""One row in many languages, however a file spells it, gives linked documents."""

import json
from pathlib import Path
from xml.sax.saxutils import escape

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, read_documents

PAIRS = [("The river is slow.", "Der Fluss ist träge."), ("Bread, and cheese", "Brot und Käse")]
NESTED = [{"translation": {"en": en, "de": de}} for en, de in PAIRS]


def groups(documents):
    return [
        dict(zip(group.lang, group.text, strict=True))
        for _, group in documents.groupby("link", sort=False)
    ]


def table(header, row="{en}\t{de}"):
    rows = [row.format(n=n, en=en, de=de) for n, (en, de) in enumerate(PAIRS, 1)]
    return "\n".join(filter(None, [header, *rows])) + "\n"


def tmx(pairs):
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
    units = (
        f"<tu>{variant('EN-GB', escape(en))}{variant('de', escape(de))}</tu>" for en, de in pairs
    )
    return f'<!DOCTYPE tmx SYSTEM "tmx14.dtd">\n<tmx><header/><body>{"".join(units)}</body></tmx>'


BOTH = {"lang": ("en", "de")}
SPELLINGS = {
    "plain.csv": (table("id,en,de", '{n},"{en}",{de}'), {}),
    "numbered.txt": (table("No\tEnglish\tDeutsch", "{n}\t{en}\t{de}"), {}),
    "titled.csv": ("Texts; of May\n\n" + table("en-US;de_DE", "{en};{de}"), {}),
    "stamped.tsv": (table("ts\teng_Latn\tdeu_Latn", "2020-01-0{n}\t{en}\t{de}"), {}),
    "suffixed.tsv": (table("text_en\ttext_de\turl_en\turl_de", "{en}\t{de}\ta\tb"), {}),
    "prefixed.tsv": (table("English review\tGerman review"), {}),
    "chosen.tsv": (table("en\tfr\tde", "{en}\tx\t{de}"), BOTH),
    "said.tsv": (table("en\tde"), {"format": "wide"}),
    "headless.txt": (table(""), BOTH),
    "headless.csv": (table("", '{n},"{en}",{de}'), BOTH | {"format": "wide"}),
    "sides.tsv": (table("source\ttarget"), BOTH),
    "named.tsv": (table("a\tb\tc", "{de}\t{en}\tx"), BOTH | {"columns": {"text": ["b", "a"]}}),
    "flat.jsonl": ("\n".join(json.dumps(row["translation"]) for row in NESTED), {}),
    "nested.jsonl": ("\n".join(map(json.dumps, NESTED)), {}),
    "nested.json": (json.dumps([{"text": row["translation"]} for row in NESTED]), {}),
    "noted.json": (json.dumps([{"t": row["translation"] | {"note": "x"}} for row in NESTED]), {}),
    "varying.json": (
        json.dumps([{"t": {"language": ["en", "de"], "translation": pair}} for pair in PAIRS]),
        {},
    ),
    "memory.tmx": (tmx(PAIRS).encode("utf-16"), {}),
    "memory.xml": (tmx(PAIRS), BOTH),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_row_is_one_link(save, name):
    content, options = SPELLINGS[name]
    documents = read_documents(save(name, content), **options)
    assert groups(documents) == [row["translation"] for row in NESTED]


def test_workbooks_and_parquet(save):
    pd.DataFrame(PAIRS, columns=["English", "German"]).to_excel("a.xlsx", startrow=2)
    pd.DataFrame(PAIRS).to_excel("b.xlsx", header=False, index=False)
    pd.DataFrame(NESTED).to_parquet("c.parquet")
    for path, options in (("a.xlsx", {}), ("b.xlsx", BOTH), ("c.parquet", {})):
        assert groups(read_documents(path, **options)) == [row["translation"] for row in NESTED]


def test_the_rows_columns_go_to_each_language_and_gaps_are_counted(save):
    path = save("a.csv", "id,en,de,year,label\na,river,Fluss,2020,x\nb,bread, ,2021,y\n")
    with pytest.warns(CrosstopicWarning, match="1 empty or absent text"):
        documents = read_documents(path)
    assert documents.to_numpy().tolist() == [
        ["a", "en", "river", "a", "x", 2020],
        ["a", "de", "Fluss", "a", "x", 2020],
        ["b", "en", "bread", "b", "y", 2021],
    ]


def test_rows_of_different_files_are_never_linked(save):
    train, test = save("a/x.csv", "en,de\na,b\n"), save("b/x.csv", "en,de\nc,d\n")
    assert read_documents(train, test).link.nunique() == 2
    assert read_documents(train).id[0] != read_documents(test).id[0]


def test_id_and_no_are_languages_only_above_text(save):
    norwegian = read_documents(save("a.csv", "id,en,no\nfirst,dog,hund\n"))
    assert groups(norwegian) == [{"en": "dog", "no": "hund"}]
    path = save("b.csv", "en,id\nThe river is slow,Sungai itu mengalir pelan\n")
    with pytest.warns(CrosstopicWarning, match="'id' was read as Indonesian"):
        assert read_documents(path).lang.tolist() == ["en", "id"]
    assert read_documents(path, lang=("en", "id")).lang.tolist() == ["en", "id"]


def test_words_that_are_codes_or_headings_are_no_header(save):
    path = save("a.tsv", "dog\tHund\ncat\tKatze\nit\tes\ntext\tText\n")
    assert len(read_documents(path, **BOTH)) == 8


def test_several_kinds_of_text_need_a_choice(save):
    path = save("a.csv", "title_en,title_de,body_en,body_de\na b c,d e f,g h i,j k l\n")
    with pytest.raises(CrosstopicError, match=r"'title', 'body' each come in .* columns option"):
        read_documents(path)
    documents = read_documents(path, columns={"text": ["title", "body"]})
    assert groups(documents) == [{"en": "a b c\n\ng h i", "de": "d e f\n\nj k l"}]


def test_tmx_keeps_ids_and_properties_and_drops_formatting(save):
    unit = (
        '<tmx><body><tu tuid="u1"><prop type="year">2020</prop><tuv lang="en"><note>No</note><seg>'
        "A <bpt>&lt;b&gt;</bpt>slow<ept>&lt;/b&gt;</ept><ph>br</ph><hi>river</hi></seg></tuv></tu>"
        "</body></tmx>"
    )
    documents = read_documents(save("a.tmx", unit))
    assert documents.to_numpy().tolist() == [["u1", "en", "A slow river", "u1", 2020]]
    assert read_documents("a.tmx", save("b.tmx", unit.replace("slow", "wide"))).link.is_unique


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.tsv", table(""), {}, "no header names .* lang with a code for each"),
        ("a.txt", table("", "{n}\t{en}\t{de}"), {}, "no header names"),
        ("a.tsv", table("", "{en}\t{de}\t{de}"), BOTH, "no header names"),
        ("a.csv", "a,b\n1,2\n", {"format": "wide"}, "no heading names a language"),
        ("a.csv", "en-US,en-GB,de\na,b,c\n", {}, "'en-US', 'en-GB' are both in 'en'"),
        ("a.tmx", tmx(PAIRS), {"lang": ("en", "fr")}, "has no text in 'fr'"),
        ("a.tmx", "<tmx><tu><tuv/></tu></tmx>", {}, "unit 1: a <tuv> has no xml:lang"),
        ("a.tmx", "<tmx><tu>" + "<hi>" * 200, {}, "nested more than 100"),
        ("a.tmx", '<!DOCTYPE tmx [<!ENTITY a "b">]><tmx/>', {}, "declares an XML entity"),
    ],
)
def test_mistakes(save, name, content, options, message):
    with pytest.raises(CrosstopicError, match=f"^{name}.*{message}"):
        read_documents(save(name, content), **options)


texts = st.text('ab ß中,;\t\n"<&', max_size=8).map("x{}y".format)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    pairs=st.lists(st.tuples(texts, texts), min_size=1, max_size=4), mark=st.sampled_from(",;\t")
)
def test_round_trips(tmp_path_factory, pairs, mark):
    path: Path = tmp_path_factory.getbasetemp() / "pairs"
    rows = [{"en": en, "de": de} for en, de in pairs]
    nested = "\n".join(json.dumps({"translation": row}) for row in rows)
    for content in (pd.DataFrame(rows).to_csv(index=False, sep=mark), nested, tmx(pairs)):
        path.write_text(content, encoding="utf-8")
        assert groups(read_documents(path)) == rows


def test_tmx_loses_no_property_and_no_letter(save):
    unit = '<tu>{}<tuv xml:lang="de"><seg>{}</seg></tuv></tu>'
    page = f'<!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><body>{unit}</body></tmx>'
    properties = '<prop type="area">law</prop><prop type="area">tax</prop>'
    assert read_documents(save("a.tmx", page.format(properties, "Weg"))).area[0] == "law; tax"
    with pytest.raises(CrosstopicError, match="line 1: has the entity &szlig;"):
        read_documents(save("a.tmx", page.format("", "Stra&szlig;e")))
