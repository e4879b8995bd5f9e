import pandas as pd
import pytest
from command_line import mistake, succeed

from crosstopic.analysis import alignment, effects, wording
from crosstopic.inference import load

pytestmark = pytest.mark.usefixtures("here")


def test_effects_are_the_librarys_in_every_form(here):
    succeed("effects run --formula response --level 0.5 --out effects.csv")
    expected = effects(load("run"), "response", level=0.5)
    pd.testing.assert_frame_equal(pd.read_csv("effects.csv"), expected, check_dtype=False)
    assert "! marks" in succeed("effects run --formula response").out
    assert len(succeed("effects run --by lang --json --out shares.png").json()) == 30
    assert (here / "shares.png").read_bytes().startswith(b"\x89PNG")
    assert (
        len(succeed("analyze run --formula response --json --out a.html").json()["effects"]) == 20
    )
    page = (here / "a.html").read_text("utf-8")
    assert "Effects of response" in page and "crosstopic analyze run --formula response" in page
    chosen = succeed("effects run --by response,lang --topics 7,2 --json --out trends.svg").json()
    assert {row["topic"] for row in chosen} == {2, 7}
    assert (here / "trends.svg").read_text("utf-8").count('id="axes_') == 2
    assert "there is no topic 'sport'" in mistake("effects run --by lang --topics sport")
    assert "no prevalence formula" in mistake("effects run")
    assert "one of them" in mistake("effects run --formula response --by lang")


def test_held_back_links_mark_the_topics_everywhere():
    command = "fit sample.jsonl --keep-lang en,de --topics 8 --alpha 0.3 --chains 1 --out held"
    succeed(f"{command} --sweeps 60 --hold-back 0.4")
    verdicts = alignment(load("held")).verdict.tolist()
    assert "shared" in verdicts
    assert [each["verdict"] for each in succeed("alignment held --json").json()] == verdicts
    assert [each["alignment"] for each in succeed("topics held --json").json()] == verdicts
    succeed("export held --format topics-csv --out topics.csv")
    assert pd.read_csv("topics.csv").groupby("topic").alignment.first().tolist() == verdicts
    assert "Evidence: word pairs" in succeed("alignment held --lexicon sample.en-de.tsv").out
    assert "hold_back was 0.4" in mistake(f"{command} --sweeps 70 --resume")
    succeed(f"{command} --sweeps 70 --resume --hold-back 0.4")


def test_the_cluster_is_passed_on_and_named():
    outcome = succeed("effects run --formula response --cluster label --json")
    assert "documents of one label" in outcome.err
    expected = effects(load("run"), "response", cluster="label")
    assert [row["upper"] for row in outcome.json()] == pytest.approx(expected.upper.tolist())


def test_from_a_sheet_of_codes_to_findings(here):
    succeed("coding-sample run --size 40 --where lang=en,de --out sheet.xlsx")
    sheet = pd.read_excel("sheet.xlsx", dtype=str).assign(code=[0, 1] * 20)
    sheet.to_csv("codes.csv", index=False)
    succeed("add-columns run codes.csv")
    outcome = succeed("effects run --by lang --where lang!=zh --coded 3=code --json")
    assert "topic 3 is estimated by its codes" in outcome.err and len(outcome.json()) == 20
    sheet.assign(code=1).to_csv("codes.csv", index=False)
    assert "would replace values of the column 'code'" in mistake("add-columns run codes.csv")
    assert "no lang is 'fr'" in mistake("effects run --by lang --where lang=fr")
    for again in ("", "--overwrite"):
        succeed(f"wording run --by label --words 2 --out words.csv {again}")
    expected = wording(load("run"), "label", n=2)
    assert pd.read_csv("words.csv").lower.tolist() == pytest.approx(expected.lower.tolist())
    assert "surely set a group apart" in succeed("wording run --by lang").out
    succeed("wording run --by label --topic 1 --out words.png")
