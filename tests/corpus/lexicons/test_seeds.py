import json

import pytest

from crosstopic.corpus import CrosstopicError, limits, read_seeds

SEEDS = {"sport": {"en": ["goal", "team"], "de": ["Tor"]}, "NA": {"de": ["Öl"]}}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(SEEDS, indent=1),
        "topic,lang,word\nsport,en,goal\nNA,de,Öl\nsport,German,Tor\nsport,EN, team \n",
        "\ufeffSeeds\n\nWords;Language;Topic;note\ngoal, team;en;sport;x\nTor;de;sport\nÖl;de;NA",
        "topic\tEnglish\tde\t\r\nsport\tgoal team\tTor\t\r\nNA\t\tÖl\t\r\n",
    ],
)
def test_every_form_gives_the_same_seeds_in_order(text, save):
    assert list(read_seeds(save("seeds", text)).items()) == list(SEEDS.items())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "seeds: has no seed words"),
        ("sport,en,goal\n", "row 1: a table of seeds needs the header"),
        ("topic,word\nsport,goal\n", "row 1: a table of seeds needs the header"),
        ("topic,lang,word\nsport,en,goal,team\n", "row 2: has more cells"),
        ("topic,lang,word\nsport,en,goal\n,de,Tor\n", "row 3: the topic has no name"),
        ("topic,lang,word\nsport,,goal\n", "row 2: the language is missing"),
        ("topic,en,comment\nsport,goal,checked\n", "'comment' is not a language"),
        ("topic,en\nsport,goal\nart,\n", "row 3: the topic 'art' has no words"),
        ('{"sport": {"en": ["goal"]', "not valid JSON.*line 1"),
        ('{"sport": ["goal"]}', "topic 'sport': give its words by language"),
        ('{"sport": {"en": "goal"}}', "'en' needs a list of words"),
        ("[]", "must have the form"),
        pytest.param("[" * 100_000, "not valid JSON", id="nested"),
        pytest.param(" " * (limits.MAX_SEEDS_LENGTH + 1), "longer than the limit", id="long"),
    ],
)
def test_mistakes_name_the_place_and_the_cause(text, message, save):
    with pytest.raises(CrosstopicError, match=message):
        read_seeds(save("seeds", text))


def test_two_spellings_of_a_name_do_not_make_two_topics(tmp_path):
    path = tmp_path / "seeds.csv"
    path.write_text("topic,lang,word\ncafé,en,cup\ncafe\u0301,de,Tasse\n", encoding="utf-8")
    assert read_seeds(path) == {"café": {"en": ["cup"], "de": ["Tasse"]}}
    path.write_text("topic,lang,word\nsport,en,goal\nSport,de,Tor\n", encoding="utf-8")
    with pytest.raises(CrosstopicError, match="row 3: the topic 'Sport' is 'sport' earlier"):
        read_seeds(path)


def test_a_zero_byte_gets_no_advice_of_an_option_that_seeds_lack(tmp_path):
    for size in (1, 30_000):
        (tmp_path / "seeds.csv").write_text("topic,en\n" + "pets,dog\n" * size + "pets,c\0at\n")
        with pytest.raises(CrosstopicError, match=r"save it as UTF-8$"):
            read_seeds(tmp_path / "seeds.csv")
