import itertools
import pickle

import pytest
from germanetpy.germanet import Germanet
from lexicon_files import (
    ENGLISH,
    GERMAN,
    GERMANET,
    TEXTS,
    ili_record,
    lmf,
    parent_words,
    write,
    write_germanet,
)

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, read_lexicon

ENGLISH_LINKS = "interLingualIndex_DE-EN.xml"


@pytest.fixture
def files(tmp_path):
    texts = {"en": lmf(ENGLISH), "de": lmf(GERMAN), "es": TEXTS["omw"], "map": TEXTS["ili-map"]}
    return {name: write(tmp_path, name, text) for name, text in texts.items()}


@pytest.fixture
def germanet(tmp_path):
    return write_germanet(tmp_path / "GN_XML")


def test_wordnets_join_in_any_order_together_or_apart(files):
    joined = read_lexicon(*files.values())
    assert joined.translations("perro", "es", "en") == {"dog", "domestic dog"}
    assert joined.translations("bueno", "es", "de") == {"gut"}
    assert joined.translations("selfie", "en", "de") == set()
    for order in itertools.permutations(files.values()):
        assert read_lexicon(*order).fingerprint == joined.fingerprint
    en, de, es, index_map = map(read_lexicon, files.values())
    assert ((de + en) + (es + index_map)).fingerprint == joined.fingerprint
    stored = pickle.loads(pickle.dumps(index_map + es + de))
    assert (stored + en).fingerprint == joined.fingerprint


@pytest.mark.parametrize(
    "layout", [[[GERMAN], [ENGLISH]], [[GERMAN, ENGLISH]], [[ENGLISH, GERMAN]]]
)
def test_noisy_links_leave_the_english_hierarchy_alone(tmp_path, layout):
    joined = read_lexicon(*(write(tmp_path, f"{i}", lmf(*part)) for i, part in enumerate(layout)))
    assert len(joined) == 7
    expected = {"entity": set(), "animal": {"entity"}, "dog": {"animal"}, "good": set()}
    assert {word: parent_words(joined, word, "en") for word in expected} == expected
    assert parent_words(joined, "Dackel", "de") == {"Hund"}


def test_a_wordnet_alone_keeps_its_own_links(files):
    german = read_lexicon(files["de"])
    assert parent_words(german, "Tier", "de") == {"Hund"}
    assert dict(german.report[0].reasons) == {"dangling reference": 1}


def test_a_missing_map_is_named(files):
    with pytest.raises(CrosstopicError, match="ili-map-pwn30"):
        read_lexicon(files["en"], files["es"])
    with pytest.warns(CrosstopicWarning, match="ili-map-pwn30"):
        apart = read_lexicon(files["en"]) + read_lexicon(files["es"])
    assert (apart + read_lexicon(files["map"])).translations("good", "en", "es") == {"bueno"}


def test_tab_files_join_each_other_without_the_map(files, tmp_path):
    chinese = write(tmp_path, "wn-data-cmn.tab", "00000004-s\tlemma\t好+的\n")
    assert read_lexicon(files["es"], chinese).translations("bueno", "es", "zh") == {"好"}


def test_germanet_agrees_with_germanetpy(germanet):
    reference = Germanet(str(germanet))

    def spellings(synset):
        units = [unit for unit in synset.lexunits if not unit.artificial]
        return frozenset(form for unit in units for form in unit.get_all_orthforms()) - {"GNROOT"}

    expected = {
        (spellings(synset), frozenset(map(spellings, synset.direct_hypernyms)))
        for synset in reference.synsets.values()
    }
    plain = read_lexicon(*(path for path in germanet.iterdir() if path.name != ENGLISH_LINKS))
    words = [frozenset(concept.get("de", ())) for concept in plain.concepts]
    parents = [frozenset(words[parent] for parent in row) for row in plain.parents]
    assert set(zip(words, parents, strict=True)) == expected
    assert len(plain) == len(reference.synsets)
    lexicon = read_lexicon(germanet)
    for record in reference.ili_records:
        found = lexicon.translations(record.english_equivalent, "en", "de")
        is_linked = reference.lexunits[record.lexunit_id].orthform in found
        assert is_linked == (record.relation == "synonym")


def test_germanet_alone_has_english_words(germanet):
    lexicon = read_lexicon(germanet.parent)
    assert lexicon.translations("Köter", "de", "en") == {"dog", "Canis familiaris"}
    assert lexicon.translations("being", "en", "de") == {"Wesen"}
    assert parent_words(lexicon, "Hund", "de") == {"Tier", "Haustier"}


def test_germanet_joins_other_wordnets_through_the_map(germanet, files):
    joined = read_lexicon(files["es"], germanet, files["en"], files["map"])
    assert joined.translations("Hund", "de", "en") == {"dog", "domestic dog", "Canis familiaris"}
    assert joined.translations("gut", "de", "es") == {"bueno"}
    assert joined.translations("Haustier", "de", "en") == {"pet"}
    assert joined.translations("entity", "en", "de") == {"Wesen"}
    assert parent_words(joined, "dog", "en") == {"animal"}
    assert parent_words(joined, "Delfin", "de") == {"Tier"}
    with pytest.warns(CrosstopicWarning, match="ili-map-pwn30"):
        read_lexicon(germanet, files["en"])


def test_germanet_links_may_come_separately(germanet, tmp_path):
    write(germanet, ENGLISH_LINKS, "Please download this file.")
    with pytest.warns(CrosstopicWarning, match="English links are missing"):
        assert read_lexicon(germanet).languages == ("de",)
    (germanet / ENGLISH_LINKS).unlink()
    extra = ili_record(404, "ghost", "00000002-n") + "</interLingualIndex>"
    links = write(tmp_path, "links", GERMANET[ENGLISH_LINKS].replace("</interLingualIndex>", extra))
    lexicon = read_lexicon(links, germanet)
    assert lexicon.translations("gut", "de", "en") == {"good"}
    assert dict(lexicon.report[0].reasons)["dangling reference"] == 1
    with pytest.raises(CrosstopicError, match="no GermaNet synsets"):
        read_lexicon(links)
