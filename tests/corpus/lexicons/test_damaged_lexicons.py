import os
import random
import warnings

import pytest
from lexicon_files import ENGLISH, GERMANET, TEXTS, lmf, write

from crosstopic.corpus import CrosstopicError, read_lexicon

ROUNDS = int(os.environ.get("CROSSTOPIC_FUZZ_ROUNDS", "60"))
DICTD = {
    "en-es.dict": "00-database-short\ndog /dog/\n1. perro\n",
    "en-es.index": "00databaseshort\tA\tS\ndog\tS\tT\n",
}
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"#&'(),/:;<=>@[]{|}\xff\xc3"),
    *(b"::", b"{{", b"}}", b"null", b"[]", b"{}", b"\\ud800", b'""', b"\xc2\x85", b"&#10;", b"-s"),
]


def with_doctype(doctype, body):
    return f"<!DOCTYPE LexicalResource {doctype}><LexicalResource>{body}</LexicalResource>"


def test_entities_are_refused(tmp_path):
    outside = write(tmp_path, "outside.txt", "text")
    doubling = "".join(f'<!ENTITY e{i + 1} "&e{i};&e{i};">' for i in range(40))
    for declarations in (
        f'<!ENTITY e40 SYSTEM "{outside.as_uri()}">',
        f'<!ENTITY % p SYSTEM "{outside.as_uri()}"> %p;',
        f'<!ENTITY e0 "ha">{doubling}',
    ):
        path = write(tmp_path, "net.xml", with_doctype(f"[{declarations}]", f"&e40;{ENGLISH}"))
        with pytest.raises(CrosstopicError, match="line 1: declares an XML entity"):
            read_lexicon(path)


def test_a_dtd_is_not_loaded(tmp_path):
    dtd = write(tmp_path, "net.dtd", '<!ENTITY word "outside">')
    text = with_doctype(f'SYSTEM "{dtd.as_uri()}"', ENGLISH.replace('"selfie"', '"a&word;"'))
    lexicon = read_lexicon(write(tmp_path, "net.xml", text))
    assert lexicon.concepts[-1] == {"en": ("a",)}


def test_xml_past_the_limits_is_refused(tmp_path):
    with pytest.raises(CrosstopicError, match="nested more than"):
        read_lexicon(write(tmp_path, "deep.xml", "<mediawiki><page>" + "<a>" * 10_000))
    with pytest.raises(CrosstopicError, match="an element of more than"):
        read_lexicon(write(tmp_path, "long.xml", "<mediawiki><page>" + "text" * 2**23))


def test_xml_that_is_cut_short_names_the_line(tmp_path):
    with pytest.raises(CrosstopicError, match=r"net\.xml, line 6: is not well-formed"):
        read_lexicon(write(tmp_path, "net.xml", "\n".join(lmf(ENGLISH).split("\n")[:6])))


def test_xml_in_a_declared_encoding(tmp_path):
    text = '<?xml version="1.0" encoding="KOI8-R"?>' + TEXTS["tei"].replace("año", "год")
    assert read_lexicon(write(tmp_path, "a.tei", text, "koi8-r")).concepts[0]["es"] == ("год",)


def mutated(content, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(content) + 1)
        stop = start + rng.choice([0, 0, 1, 3, 10, 40])
        piece = rng.choice([b"", content[start:stop] * 3, *rng.sample(PIECES, 3)])
        if rng.random() < 0.4:  # Replacing a whole quoted value gets past the XML and JSON parsers.
            start = content.find(b'"', start) + 1
            stop = max(start, content.find(b'"', start))
        content = content[:start] + piece + content[stop:]
    return content


@pytest.mark.parametrize("name", [*TEXTS, "germanet", "dictd"])
def test_damaged_files_give_a_lexicon_or_our_own_error(tmp_path, name):
    rng = random.Random(name)
    files = {"germanet": GERMANET, "dictd": DICTD}.get(name) or {"en-de": TEXTS[name]}
    results = 0
    for _ in range(ROUNDS):
        paths = [write(tmp_path, file, text) for file, text in files.items()]
        victim = rng.choice(paths)
        victim.write_bytes(mutated(victim.read_bytes(), rng))
        try:
            with warnings.catch_warnings(action="ignore"):
                lexicon = read_lexicon(*paths, format=rng.choice([None, name]))
        except CrosstopicError as error:
            assert "\n" not in str(error)
        else:
            assert len(list(lexicon.concepts)) == len(lexicon.parents)
            assert len(lexicon.fingerprint) == 64
            results += 1
    assert results > 0
