import csv
import json

import pytest
from command_line import arguments_of, mistake, succeed

from crosstopic.analysis import experiments, transfer_verdict
from crosstopic.analysis.reports import fit_page
from crosstopic.cli.commands import analyze, compare, demo
from crosstopic.cli.signatures import is_result
from crosstopic.corpus import read_lexicon, sample_lexicon
from crosstopic.corpus.internal import is_saved_fit
from crosstopic.inference import load
from crosstopic.models import LDA, MLSLDA, PLTM

pytestmark = pytest.mark.usefixtures("here")
SMALL = "sample.jsonl --keep-lang en,de --topics 10 --sweeps 20 --chains 2 --workers 2"
LEXICON = "--lexicon sample.en-de.tsv --lexicon-lang en,de"


def lines_up(topic):
    """Tell whether every language has a translation of some English word of a topic."""
    translate = sample_lexicon().translations
    return all(
        {each.lower() for word in topic["en"] for each in translate(word, "en", lang)} & set(words)
        for lang, words in topic.items()
    )


def test_the_demo_ends_with_a_report(here, monkeypatch):
    out = succeed("demo").out
    assert "SYNTHETIC" in out and out.count("[zh] CVL 0.") == 10
    # A chain may split or merge some themes, so no one topic is sure to be whole.
    topics = load("crosstopic-demo/synthetic.fit").top_words(5)
    assert sum(map(lines_up, topics.to_dict("records"))) >= 5
    assert all(word in out for word in topics.zh.sum())
    assert "synthetic" in (here / "crosstopic-demo" / "report.html").read_text("utf-8")
    assert 200 <= load("crosstopic-demo/synthetic.fit").num_sweeps <= 1000
    arguments_of(monkeypatch, demo, "fit", "demo")
    succeed("rename crosstopic-demo/synthetic.fit 0=mine")
    assert "synthetic.fit: exists already" in mistake("demo")


def test_the_demo_replaces_its_own_files_and_no_others(here, monkeypatch):
    for _ in range(2):
        arguments_of(monkeypatch, demo, "fit", "demo --out mine")
    with (here / "mine" / "synthetic.jsonl").open("a") as file:
        file.write('{"lang": "en", "text": "my own"}\n')
    assert "synthetic.jsonl: exists already" in mistake("demo --out mine")
    arguments_of(monkeypatch, demo, "fit", "demo --out mine --overwrite")
    (here / "report.html").write_text("a user's")
    assert "report.html: exists already" in mistake("demo --out . --overwrite")


def test_analyze_gives_the_librarys_figures_as_json():
    held_out = "--reference sample.jsonl --reference-split reference --keep-lang en,de"
    facts = succeed(f"analyze run --json --target de --seed 1 {LEXICON} {held_out}").json()
    lexicon = read_lexicon("sample.en-de.tsv", languages=["en", "de"])
    expected = transfer_verdict(load("run"), lexicon, target="de", seed=1)
    german = facts["targets"]["de"]
    assert list(facts["targets"]) == ["de"] and facts["findings"][0]["badge"] == "strong"
    assert german["transfer"]["cvl"] == expected.cvl and german["retrieval"] is None
    assert -1 < german["top_pairs"]["cnpmi"] < 1 and facts["convergence"]["verdict"]


def test_analyze_speaks_in_words_and_warns_of_training_documents():
    _, out, err = succeed("analyze run --target zh --reference sample.jsonl")
    assert "Chinese" in out and "'train' count as unseen" in err and "add --test" not in err


def test_analyze_hands_its_options_to_the_report(monkeypatch):
    options = (
        "--source de --target zh --labels food,sport --delta 0.1 --chain 1 --title T --words 3"
    )
    command = f"analyze run --out r.html --test sample.jsonl --test-split test {options}"
    found = arguments_of(monkeypatch, analyze, "take_measures", command)
    names = ("source", "target", "labels", "delta", "chain")
    assert [found[name] for name in names] == ["de", "zh", ["food", "sport"], 0.1, 1]
    assert set(found["test"].split) == {"test"}
    monkeypatch.setattr(analyze, "take_measures", lambda *_, **__: None)
    found = arguments_of(monkeypatch, analyze, "write_report", f"{command} --examples 0")
    assert found["examples"] == 0
    assert [found[name] for name in ("title", "num_words")] == ["T", 3]
    assert found["destination"].name == "r.html"


@pytest.mark.usefixtures("untuned")
def test_analyze_measures_once(here, monkeypatch):
    calls, measure = [], analyze.take_measures

    def counted(*arguments, **options):
        calls.append(options)
        return measure(*arguments, **options)

    for module in (analyze, fit_page):
        monkeypatch.setattr(module, "take_measures", counted)
    _, out, _ = succeed("analyze run --target de --out r.html")
    assert len(calls) == 1 and out.splitlines()[0] in (here / "r.html").read_text("utf-8")


@pytest.mark.usefixtures("untuned")
def test_compare_names_the_best_model_and_reuses_its_store(here):
    command = f"compare {SMALL} --alpha 0.3 --store store"
    facts = succeed(f"{command} --json --out table.csv").json()
    assert (facts["best"], [row["model"] for row in facts["table"]]) == ("pltm", ["lda", "pltm"])
    rows = list(csv.DictReader((here / "table.csv").read_text().splitlines()))
    assert [float(row["seconds"]) for row in rows] == [row["seconds"] for row in facts["table"]]
    out = succeed(f"{command} --out table.json").out
    assert json.loads((here / "table.json").read_text()) == facts
    assert facts["conclusion"] in out and f"{facts['table'][1]['retrieval']:.3f} ±" in out


def test_compare_gives_each_model_the_options_that_it_takes(monkeypatch):
    options = "--links 10,20 --lexicon-share 0.5 --subsets 2 --folds 3 --margin 0.1 --min-df 2"
    command = f"compare {SMALL} --topics 4 --model lda,tree-pltm --max-paths 2 {LEXICON} {options}"
    found = arguments_of(monkeypatch, compare, "compare", f"{command} --source de --init random")
    assert list(found["models"]) == ["lda, K=10", "lda, K=4", "tree-pltm, K=10", "tree-pltm, K=4"]
    assert (
        found["models"]["lda, K=4"] == LDA(4) and found["models"]["tree-pltm, K=4"].max_paths == 2
    )
    names = ("links", "lexicon_share", "subsets", "folds", "margin", "min_df", "source", "init")
    assert [found[name] for name in names] == [[10, 20], 0.5, 2, 3, 0.1, 2, "de", "random"]
    found = arguments_of(monkeypatch, compare, "compare", f"compare {SMALL} --model lda {LEXICON}")
    assert found["pairs"].translations("bread", "en", "de")


def test_choose_topics_prints_its_reason_and_writes_a_plot(here):
    options = "--keep-lang de --topics 10,2 --alpha 0.3 --sweeps 30 --chains 2 --store store"
    facts = succeed(f"choose-topics sample.jsonl {options} --json --out k.csv").json()
    assert (facts["recommended"], [row["topics"] for row in facts["table"]]) == (10, [2, 10])
    assert (here / "k.csv").read_text().startswith("topics,heldout,")
    out = succeed(f"choose-topics sample.jsonl {options} --out k.svg").out
    assert facts["reason"] in " ".join(out.split()) and (here / "k.svg").is_file()
    assert "two or more values" in mistake("choose-topics sample.jsonl --topics 5")


def test_an_experiment_writes_its_table_and_figure_once(here):
    command = f"experiment sampling {SMALL} --measure-at 5 --out results"
    assert succeed(f"{command} --json").json()["findings"][0]["target"] == "de"
    rows = list(csv.DictReader((here / "results" / "sampling.csv").read_text().splitlines()))
    assert [row["sweep"] for row in rows] == ["5", "5", "20", "20"]
    assert (here / "results" / "sampling.png").is_file()
    assert "exists already" in mistake(command)
    assert all(map(is_result, (here / "results").iterdir()))


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        ("entropy", "--cardinality 3 --target de", {"cardinality": 3, "targets": ["de"]}),
        ("entropy", "--alpha 1 --seed 2", {"model": PLTM(50, alpha=1.0), "seed": 2}),
        ("downsampling", f"{LEXICON} --rates 0.5,1", {"rates": [0.5, 1]}),
        ("downstream", "--labels a,b --test-sweeps 9", {"labels": ["a", "b"], "test_sweeps": 9}),
        (
            "ratings",
            "--target de --target-documents 40 --num-seeds 1 --ontology wordnet.xml",
            {"target": "de", "target_documents": 40, "num_seeds": 1, "model": MLSLDA(25)},
        ),
    ],
)
def test_each_experiment_gets_its_options(monkeypatch, name, flags, expected):
    command = f"experiment {name} sample.jsonl --out results {flags}"
    found = arguments_of(monkeypatch, experiments, name, command)
    assert {name: found[name] for name in expected} == expected
    assert ("ontology" in found) == ("--ontology" in flags)


def test_a_scheduler_runs_the_chains_with_the_same_draws():
    distributed = pytest.importorskip("distributed")
    command = "fit en.csv de.csv --topics 3 --sweeps 10 --chains 1"
    cluster = distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address=None
    )
    with cluster:
        succeed(f"{command} --out there --scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    succeed(f"{command} --out local")
    assert load("there").assignments.tolist() == load("local").assignments.tolist()


def test_an_experiment_has_the_papers_priors(here):
    succeed("experiment entropy sample.jsonl --target de --sweeps 1 --chains 1 --store s --out x")
    (saved,) = filter(is_saved_fit, (here / "s").iterdir())
    assert load(saved).parameters() == {"alpha": 1.0, "beta": 0.01}


def test_an_experiment_never_replaces_its_input(here):
    (here / "sample.jsonl").rename(here / "ratings.csv")
    assert "also an input" in mistake("experiment ratings ratings.csv --out . --overwrite")


@pytest.mark.parametrize(
    "given",
    ["en.csv de.csv --lang en,de --test sample.jsonl", "sample.jsonl --test de.csv"],
    ids=["a code for each training file", "one language"],
)
def test_held_out_files_need_not_mirror_the_training_files(monkeypatch, given):
    command = f"experiment ratings {given} --keep-lang en,de --out x"
    test = arguments_of(monkeypatch, experiments, "ratings", command)["test"]
    assert set(test.lang) == ({"de"} if given.endswith("csv") else {"en", "de"})


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("analyze run --title T", "add --out"),
        ("analyze run --labels a", "only with --test"),
        ("analyze run --lang en", "only with --reference or --test"),
        ("analyze run --test-split test", "only with --test"),
        ("analyze run --test sample.jsonl --test-split dev", "only train, test, reference"),
        ("analyze run --target fr", "no language 'fr'"),
        ("analyze run --chain 5", "no chain 5"),
        ("analyze run --delta 1", "delta"),
        ("analyze missing --out en.csv", "exists already"),
        ("compare missing --out table.png", "must end in"),
        ("compare missing --out en.csv", "exists already"),
        ("compare missing --model lda,best", "needs one of lda, pltm"),
        ("compare missing --chi 2", "does not apply to lda or pltm"),
        ("compare sample.jsonl --model softlink --lexicon en-de.txt --init random", "own start"),
        ("compare missing --subsets 2", "only with --links"),
        ("experiment sampling missing --out x --rates 1", "does not apply to the experiment"),
        ("experiment entropy missing --out x --lexicon y", "does not apply to the experiment"),
        ("experiment ratings missing --out x --model lda", "does not apply to the experiment"),
        ("compare en.csv --stop-words de.csv --out de.csv --overwrite", "also an input"),
        ("experiment downsampling missing --out x", "needs a --lexicon"),
        ("experiment entropy missing --out en.csv", "not a folder"),
    ],
)
def test_a_mistake_gets_one_line(command, message):
    assert message in mistake(command)
