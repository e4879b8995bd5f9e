"""Small invented lexicons in every format."""

import json


def lmf(*lexicons):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<!DOCTYPE LexicalResource SYSTEM "WN-LMF-1.3.dtd">\n'
        f"<LexicalResource>\n{''.join(lexicons)}</LexicalResource>\n"
    )


def lmf_lexicon(lang, synsets):
    """`synsets` maps a name to its index, its words, and its relations as (type, name)."""
    entries = [
        f'<LexicalEntry><Lemma writtenForm="{word}"/><Form writtenForm="{word}s"/>'
        f'<Sense synset="{lang}-{name}"/></LexicalEntry>\n'
        for name, (_, words, _) in synsets.items()
        for word in words
    ]
    nodes = [
        f'<Synset id="{lang}-{name}" ili="{index}">'
        + "".join(f'<SynsetRelation relType="{r}" target="{lang}-{t}"/>' for r, t in relations)
        + "</Synset>\n"
        for name, (index, _, relations) in synsets.items()
    ]
    return f'<Lexicon id="{lang}" language="{lang}">\n{"".join(entries + nodes)}</Lexicon>\n'


ENGLISH = lmf_lexicon(
    "en",
    {
        "entity": ("i1", ["entity"], [("hyponym", "animal")]),
        "animal": ("i2", ["animal"], []),
        "dog": ("i3", ["dog", "domestic dog"], [("hypernym", "animal"), ("similar", "good")]),
        "good": ("i4", ["good"], []),
        "new": ("in", ["selfie"], [("instance_hypernym", "entity")]),
    },
)
# Its links contradict the English ones, as those of an automatically built wordnet do.
GERMAN = lmf_lexicon(
    "de",
    {
        "ding": ("i1", ["Ding"], [("hypernym", "hund")]),
        "tier": ("i2", ["Tier"], [("hypernym", "hund"), ("hypernym", "gone")]),
        "hund": ("i3", ["(treuer) Hund"], [("hyponym", "dackel")]),
        "gut": ("i4", ["gut"], [("hypernym", "tier")]),
        "dackel": ("", ["Dackel"], []),
        "neu": ("in", ["Fernweh"], []),
    },
)

TEXTS = {
    "pairs": 'en,de\ndog,Hund\n"ice cream",Eis\ndoor,Tür\n',
    "ding": (
        "# Version :: 1\n"
        "Hund {m}; Köter {m} (alt; (sehr) böse) [ugs.] | Hunde {pl} :: dog; cur [Br.] | dogs\n"
        "etw./jdn. kaufen {vt; +Akk.} | | neu… :: to buy sth./sb. <> | bought | neo…\n"
        "Straße {f}\xa0/Str./ | breite Straße :: street /St; Str./; road(way) | a wide street\n"
    ),
    "cedict": (
        "#! version=1\n狗 狗 [gou3] /dog/CL:隻|只[zhi1],條|条[tiao2]/\n"
        "電影 电影 [dian4 ying3] /movie; film (art/craft)/to screen/moving picture/\n"
    ),
    "handedict": "狗 狗 [gou3] /Hund, Köter (u.E.) (S, Bio)/ solche(r/s)/siehe 犬, Tier/\n",
    "wiktextract": "".join(
        json.dumps(record) + "\n"
        for record in [
            {
                "word": "bank",
                "lang_code": "en",
                "translations": [
                    {"code": "de", "word": "Bank", "sense": "money"},
                    {"lang_code": "de", "word": "Ufer (n)", "sense": "river"},
                    {"code": "cmn", "word": "銀行 /银行", "sense": "Money."},
                    {"code": "fr", "sense": "money"},
                ],
                "senses": [{"translations": [{"code": "es", "word": "orilla"}]}],
            },
            {
                "word": "Hund",
                "lang_code": "de",
                "lang": "German",
                "senses": [
                    {"glosses": ["animal", "A dog, hound (pet); large, hairy animal"]},
                    {"glosses": ["plural"], "form_of": [{"word": "x"}]},
                ],
            },
            {
                "word": "Auto",
                "lang_code": "de",
                "lang": "Deutsch",
                "senses": [{"glosses": ["Kfz"]}],
            },
        ]
    ),
    "mediawiki": (
        '<mediawiki xmlns="urn:export-0.11">\n'
        "<page><title>dog/translations</title><ns>0</ns><revision><text>==English==\n"
        "===Noun===\n{{trans-top|animal}}\n* German: {{tt+|de|[[Hund]]|m}}, {{t-check|de|Rüde}}\n"
        "* Russian: {{t|ru|sc=Cyrl|пёс|tr=pjos}} {{t-needed|fr}}\n{{trans-bottom}}\n"
        "{{trans-top|man}}{{t|de|[[Kerle|Kerl]]}}{{trans-bottom}}\n"
        "{{checktrans-top}}{{t|de|Bock}}{{trans-bottom}}\n"
        "==Dutch==\n{{trans-top|x}}{{t|de|Dogge}}{{trans-bottom}}</text></revision></page>\n"
        "<page><title>Help:Dog</title><ns>12</ns></page>\n</mediawiki>\n"
    ),
    "tei": (
        '<TEI xmlns="urn:tei"><titleStmt><title>Spanish-English FreeDict Dictionary</title>'
        "</titleStmt>\n<entry><form><orth>año</orth></form><sense>\n"
        '<cit type="trans"><quote>year</quote></cit><cit type="example"><quote>un año</quote></cit>'
        "</sense></entry></TEI>\n"
    ),
    "wn-lmf": lmf(GERMAN, ENGLISH),
    "omw": (
        "# Test\tspa\n00000003-n\tlemma\tperro\n00000004-a\tspa:lemma\tbueno\n"
        "00000003-n\tspa:def\t0\tun mamífero\n"
    ),
    "ili-map": "i1\t00000001-n\ni2\t00000002-n\ni3\t00000003-n\ni4\t00000004-s\n",
}


def _unit(number, form, inner="", artificial="no"):
    return (
        f'<lexUnit id="l{number}" sense="1" source="core" namedEntity="no" styleMarking="no" '
        f'artificial="{artificial}"><orthForm>{form}</orthForm>{inner}</lexUnit>'
    )


def _synsets(category, field, units_by_number):
    synsets = "".join(
        f'<synset id="s{number}" category="{category}" class="{field}">{units}'
        "<paraphrase>erfunden</paraphrase></synset>\n"
        for number, units in units_by_number.items()
    )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<synsets>\n{synsets}</synsets>\n'


def _is_a(child, parent):
    ends = f'from="s{child}" to="s{parent}"'
    return f'<con_rel name="has_hypernym" {ends} dir="revert" inv="has_hyponym"/>\n'


def ili_record(unit, word, offset, relation="synonym", synonym=""):
    inner = f"<pwn20Synonyms><pwn20Synonym>{synonym}</pwn20Synonym></pwn20Synonyms>"
    return (
        f'<iliRecord lexUnitId="l{unit}" ewnRelation="{relation}" pwnWord="{word}" source="extra" '
        f'pwn20Id="ENG20-0" pwn30Id="ENG30-{offset}">{inner if synonym else ""}</iliRecord>\n'
    )


_COMPOUND = "<compound><modifier>Haus</modifier><head>Tier</head></compound>"
_OLD_SPELLINGS = "<orthVar>Delphin</orthVar><oldOrthForm>Delphyn</oldOrthForm>"
GERMANET = {
    "nomen.Tops.xml": _synsets("nomen", "Tops", {51001: _unit(1, "GNROOT")}),
    "nomen.Tier.xml": _synsets(
        "nomen",
        "Tier",
        {
            2: _unit(2, "Tier") + _unit(8, "Wesen"),
            3: _unit(3, "Hund") + _unit(4, "Köter"),
            4: _unit(5, "nützliches Tier", artificial="yes"),
            5: _unit(6, "Haustier", _COMPOUND),
            6: _unit(7, "Delfin", _OLD_SPELLINGS),
        },
    ),
    "adj.Allgemein.xml": _synsets("adj", "Allgemein", {7: _unit(9, "gut")}),
    "gn_relations.xml": (
        "<relations>\n"
        + "".join(_is_a(*link) for link in [(2, 51001), (3, 2), (3, 5), (4, 2), (5, 4), (7, 51001)])
        + '<con_rel name="has_hyponym" from="s2" to="s6" dir="revert" inv="has_hypernym"/>\n'
        '<con_rel name="is_related_to" from="s6" to="s7" dir="one"/>\n'
        '<lex_rel name="has_antonym" from="l3" to="l7" dir="both"/>\n</relations>\n'
    ),
    "interLingualIndex_DE-EN.xml": (
        "<interLingualIndex>\n"
        + ili_record(3, "dog", "00000003-n", synonym="Canis_familiaris")
        + ili_record(2, "animal", "00000002-n")
        + ili_record(8, "being", "00000001-n")
        + ili_record(9, "good", "00000004-a")
        + ili_record(6, "pet", "99999999-n")
        + ili_record(7, "whale", "00000002-n", relation="has_hypernym")
        + "</interLingualIndex>\n"
    ),
}


def write(folder, name, text, encoding="utf-8"):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def write_germanet(folder):
    for name, text in GERMANET.items():
        write(folder, name, text)
    return folder


def parent_words(lexicon, word, lang):
    """The first word in `lang` of each parent of the concept that holds a word."""
    concepts = list(lexicon.concepts)
    position = next(i for i, concept in enumerate(concepts) if word in concept.get(lang, ()))
    return {concepts[parent].get(lang, ("",))[0] for parent in lexicon.parents[position]}
