"""Run every example, and check what it sets out to show."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))

# What an example sets out to show, of the value that its main returns.
CLAIMS = {
    "dictionary_and_ontology": lambda found: (
        min(found["dictionary"], found["ontology"]) > 0.5 > found["no lexicon"]
    ),
    "review_ratings": lambda errors: errors["en", "dictionary"] < 0.7 < errors["en", "flat"],
    "own_measure": lambda found: (
        "'links' is best, with links: its same_topic" in found[0].attrs["conclusion"]
        and found[1]["same_topic"] == pytest.approx(found[0].same_topic["links"])
    ),
    "own_factor": lambda in_own_topic: in_own_topic > 0.5,  # chance is 1 / 10
    "own_program": lambda explained: explained > 0.5,
    "parliaments": lambda table: r"\% in en" in table and Path("shares.pdf").exists(),
    "scikit_learn": lambda accuracy: accuracy > 0.5,  # chance is 1 / 8
    "loose_links": lambda found: min(found["C-BiLDA"], found["soft links"]) > 0.5,
    "seeded_topics": lambda topics: all(
        word in top for word, top in zip(["gut", "schlecht", "arzt"], topics["de"], strict=True)
    ),
}


def case(path):
    marks = [pytest.mark.arviz] if "arviz" in path.read_text(encoding="utf-8") else []
    return pytest.param(path, id=path.stem, marks=marks)


def test_every_claim_has_its_example():
    assert set(CLAIMS) <= {path.stem for path in EXAMPLES}


@pytest.mark.filterwarnings("error::crosstopic.corpus.CrosstopicWarning")
@pytest.mark.parametrize("path", [case(path) for path in EXAMPLES])
def test_example(path, tmp_path, monkeypatch, capsys):
    if "import pyro" in path.read_text(encoding="utf-8"):
        pytest.importorskip("pyro")
    main = runpy.run_path(str(path))["main"]
    monkeypatch.chdir(tmp_path)
    returned = main()
    assert capsys.readouterr().out.strip()
    if path.stem in CLAIMS:
        assert CLAIMS[path.stem](returned), returned
