import csv
import gzip
import io
import json

import numpy as np
import pytest
from command_line import mistake, start, succeed
from wcwidth import wcswidth

from crosstopic.analysis import transfer_by_topic
from crosstopic.analysis.exports.formats import WRITERS
from crosstopic.cli.app import build_parser
from crosstopic.cli.arguments.commands import FORMATS, RANKINGS
from crosstopic.cli.inputs import held_out_documents
from crosstopic.corpus import CrosstopicWarning, read_documents
from crosstopic.inference import Fit, internal, load

pytestmark = pytest.mark.usefixtures("here")
NEW = "id,lang,text\n007,en,bread zzz cheese\n=1+1,de,\nnull,en,zzz qqq\n-5,zh,面包、奶酪\n"


def test_topics_as_json_are_the_librarys():
    topics, result = succeed("topics run --json --words 3 --chain 1").json(), load("run")
    assert [topic["words"] for topic in topics] == result.top_words(3, 1).to_dict("records")
    losses = transfer_by_topic(result, target="zh", chain=1).cvl.tolist()
    assert [topic["cvl"]["zh"] for topic in topics] == pytest.approx(losses, abs=1e-12)
    assert [topic["share"] for topic in topics] == pytest.approx(
        np.bincount(result.assignments[1]) / result.corpus.num_tokens
    )


def test_topics_are_read_without_a_framework():
    script = (
        "import sys; from crosstopic.cli import main; assert main(sys.argv[1:]) == 0\n"
        "assert not {'jax', 'numba', 'sklearn', 'scipy.optimize'} & set(sys.modules)"
    )
    with start("topics run", entry=["-c", script]) as process:
        errors = process.communicate()[1]
    assert process.returncode == 0, errors


def test_topics_lead_with_the_posterior():
    topics, posterior = succeed("topics run --json --by lift").json(), load("run").posterior
    assert [each["words"] for each in topics] == posterior.top_words(by="lift").to_dict("records")
    assert [each["stability"] for each in topics] == posterior.stability.tolist()
    assert [each["recurring"] for each in topics] == posterior.recurring.tolist()
    assert RANKINGS == internal.RANKINGS


def test_names_are_saved_and_shown():
    succeed("rename rated 3==a 4=b --out named")
    succeed("rename named b=c 5=d")
    succeed("rename named d=")
    assert load("named").topic_names[3:6] == ["=a", "c", "topic 5"]
    assert load("rated").topic_names[3] == "topic 3"
    assert "Topic 3 (=a): " in succeed("topics named").out
    assert ",topic_2,topic_3_=a,topic_4_c," in succeed("infer named en.csv").out
    record = succeed("infer named en.csv --json").json()[0]
    assert record["named_topics"] == {"=a": record["topics"][3], "c": record["topics"][4]}


@pytest.mark.parametrize(("flag", "anchored"), [("", None), ("--anchored", True)])
def test_infer_sets_the_chains_side_by_side(flag, anchored):
    header, *rows = csv.reader(io.StringIO(succeed(f"infer run en.csv --side-by-side {flag}").out))
    own = slice(header.index("chain_0_topic_0"), header.index("chain_1_topic_9") + 1)
    options = {"side_by_side": True, "anchored": anchored}
    expected = load("run").posterior.transform(read_documents("en.csv"), **options)
    np.testing.assert_array_equal(np.array([row[own] for row in rows], float), expected)


def test_a_supervised_fit_lists_topics_by_eta():
    topics, table = succeed("topics rated --json").json(), load("rated").coefficients()
    assert [(topic["topic"], topic["eta"]) for topic in topics] == list(table.eta.items())
    assert succeed("topics rated").out.startswith(f"Topic {table.index[0]}: ")


def test_wide_characters_are_aligned_and_columns_wrap(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    lines = succeed("topics run --lang zh,en --words 4").out.splitlines()
    rows = [line for line in lines if line.startswith("  ") and "[" not in line]
    assert len(rows) == 40 and "[en] CVL 0." in lines[1]
    assert len({wcswidth(row[: row.rindex(" ")]) for row in rows}) == 1
    assert len({row.rindex(" ") for row in rows}) > 1
    monkeypatch.setenv("COLUMNS", "32")
    narrow = [line for line in succeed("topics run").out.splitlines() if line.startswith("  ")]
    assert max(map(wcswidth, narrow)) <= 32 and sum("[zh]" in line for line in narrow) == 10


def test_one_language_and_control_characters(here):
    (here / "en.jsonl").write_text(json.dumps({"tokens": ["\x1b[2J", "a\nb"]}))
    succeed("fit en.jsonl --model lda --topics 1 --chains 1 --sweeps 1 --out odd")
    assert succeed("topics odd").out.split()[6:] == ["[en]", r"\x1b[2J", r"a\nb"]
    assert "given as tokens" in mistake("fit en.jsonl --model lda --stem no --out other")


def test_infer_keeps_ids_counts_unknown_words_and_writes_no_formula(here):
    (here / "new.csv").write_text(NEW, "utf-8")
    _, out, err = succeed("infer run new.csv")
    header, *rows = csv.reader(io.StringIO(out))
    assert header[:5] == ["id", "lang", "known_tokens", "unknown_tokens", "topic_0"]
    assert [row[:4] for row in rows] == [
        ["007", "en", "2", "1"],
        ["'=1+1", "de", "0", "0"],
        ["null", "en", "0", "2"],
        ["-5", "zh", "2", "0"],
    ]
    shares = np.array([row[4:-1] for row in rows], float)
    assert [row[-1] for row in [header, *rows]] == ["empty", "False", "True", "True", "False"]
    assert shares[1:3] == pytest.approx(0.1)
    with pytest.warns(CrosstopicWarning, match="only unknown words"):
        np.testing.assert_array_equal(
            shares, load("run").posterior.transform(read_documents("new.csv"))
        )
    assert "3 of 7 tokens were unknown" in err
    records = succeed("infer run new.csv --json").json()
    assert [record["id"] for record in records] == ["007", "=1+1", "null", "-5"]
    assert [record["topics"] for record in records] == shares.tolist()
    assert succeed("infer rated new.csv --quiet").err.count("only unknown words") == 1


def test_own_columns_follow_their_documents_with_their_types(here):
    (here / "wide.csv").write_text(
        "id,title_en,title_de,body_en,body_de,party,year,topic,empty,split\n"
        "a,Dogs,Hunde,bread,Brot,=SPD,2020,x,1,Train\nb,Cats,Katzen,milk,Milch,NA,NA,y,2,train\n"
        "c,Cows,Kühe,milk,Milch,CDU,2022,z,3,TEST\n",
        "utf-8",
    )
    files = "wide.csv --columns text=title --columns text=body --missing NA --split TRAIN"
    err = succeed(f"fit {files} --topics 5 --topics 1 --chains 1 --sweeps 1 --out own").err
    assert "--topics is given more than once" in err
    saved = load("own").corpus.documents
    assert (saved.text[1], saved.year.dtype) == ("Hunde\n\nBrot", "Int64")
    records = succeed(f"infer own {files} --json").json()
    assert [(each["link"], each["party"], each["year"], each["empty_own"]) for each in records] == [
        *[("a", "=SPD", 2020, 1)] * 2,
        *[("b", None, None, 2)] * 2,
    ]
    for command in (f"infer own {files}", "export own --format documents-csv"):
        rows = list(csv.DictReader(io.StringIO(succeed(command).out)))
        cells = [(row["link"], row["party"], row["year"]) for row in rows[::2]]
        assert cells == [("a", "'=SPD", "2020"), ("b", "", "")]
    assert (rows[0]["topic"], rows[0]["topic_own"]) == ("0", "x")


def test_held_out_files_take_the_languages_of_a_table_without_a_header(here):
    (here / "pairs.tsv").write_text("dog bread\tHund Brot\ncat milk\tKatze Milch\n", "utf-8")
    args = build_parser().parse_args(
        ["compare", "pairs.tsv", "--lang", "en,de", "--test", "pairs.tsv"]
    )
    assert held_out_documents(args)["test"].lang.tolist() == ["en", "de"] * 2


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--sweeps 7 --seed 3 --chain 1", {"num_sweeps": 7, "seed": 3, "chain": 1}),
        ("--linked --smooth --chain 0", {"linked": True, "smooth": True, "chain": 0}),
    ],
)
def test_infer_hands_its_options_on(flags, options):
    documents = read_documents("sample.jsonl").query("split == 'test'")
    records = succeed(f"infer run sample.jsonl --split test --json {flags}").json()
    expected = load("run").transform(documents, **options)
    assert [record["topics"] for record in records] == expected.tolist()


def test_infer_holds_few_rows_at_once_and_writes_the_same(here, monkeypatch):
    (here / "new.csv").write_text(NEW, "utf-8")
    whole, sizes, transform = succeed("infer run new.csv"), [], Fit.transform

    def counted(result, documents, **options):
        sizes.append(len(documents))
        return transform(result, documents, **options)

    monkeypatch.setattr(Fit, "transform", counted)
    monkeypatch.setattr("crosstopic.analysis.exports.records._CELLS_AT_ONCE", 30)
    pieces = succeed("infer run new.csv")
    assert sizes == [3, 1] and pieces.out == whole.out
    assert pieces.err.count("unknown words") == 1 and "1 of 4 documents" in pieces.err
    succeed("infer run new.csv --linked")
    assert sizes[2:] == [4]


def test_infer_predicts_with_intervals(here):
    documents = read_documents("sample.jsonl").query("split == 'test' and lang == 'de'")
    command = "infer rated sample.jsonl --split test --keep-lang de"
    succeed(f"{command} --interval 0.8 --center --out out.tsv")
    rows = list(csv.DictReader((here / "out.tsv").read_text().splitlines(), delimiter="\t"))
    for name, column in load("rated").predict(documents, interval=0.8, center=True).items():
        assert [float(row[name]) for row in rows] == column.tolist()
    succeed(f"{command} --out out.json")
    records = json.loads((here / "out.json").read_text())
    assert [each["prediction"] for each in records] == load("rated").predict(documents).tolist()


def test_export_offers_every_format_and_hands_its_options_on():
    assert list(FORMATS) == list(WRITERS)
    for format in FORMATS:
        assert succeed(f"export run --format {format}" + " --lang de" * (format == "pyldavis")).out
    command = "export run --format topics-csv --lang de --words 2"
    assert succeed(f"{command} --chain 0").out != succeed(f"{command} --chain 1").out
    assert succeed(command).out.count("\n") == 1 + 10 * 2
    lines = succeed("export run --format documents-csv --threshold 0.5").out.splitlines()
    assert len(lines) == 1 + (load("run").posterior.doc_topic() >= 0.5).sum()


def test_a_state_goes_out_comes_back_and_goes_on():
    succeed("export run --format mallet-state --out state.gz")
    succeed("export run --format mallet-keys --out keys.txt")
    command = "import-mallet state.gz --lang en,de,zh --json --overwrite --out back"
    expected = [pytest.approx(load("run").log_joint.max())]
    assert succeed(f"{command} --keys keys.txt").json()["log_joint"] == expected
    assert succeed(f"{command} --alpha 0.3").json()["log_joint"] == expected
    facts = succeed(f"{command} --topics 12 --beta 0.5 --seed 4").json()
    assert (facts["num_topics"], facts["parameters"]["beta"]) == (12, 0.5)
    assert "sweeps     5 in one chain, seed 4" in succeed("fit --resume --sweeps 5 --out back").out


def test_mallets_own_run_is_imported_written_back_and_improved(here, data_dir):
    state, keys = (data_dir / "benchmark" / f"mallet-k50.{end}" for end in ("state.gz", "keys.txt"))
    facts = succeed("import-mallet --lang en,de --json --out big", state, "--keys", keys).json()
    assert facts["log_joint"][0] / facts["num_tokens"] == pytest.approx(-7.25416, abs=5e-6)
    written = succeed("export big --format mallet-state").out
    assert written.encode() == gzip.decompress(state.read_bytes())
    assert succeed("export big --format mallet-keys --words 19").out.encode() == keys.read_bytes()
    facts = succeed("fit --resume --sweeps 500 --checkpoint-every 500 --json --out big").json()
    assert facts["log_joint"][0] / facts["num_tokens"] > -7.21


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("topics missing", "missing: no such file"),
        ("topics en.csv", "not a saved fit"),
        ("topics run --lang fr", "it has en, de, zh"),
        ("topics run --chain 2", "no chain 2"),
        ("topics run --overwrite", "only with --out"),
        ("topics missing --out en.csv", "exists already"),
        ("topics run --out run --overwrite", "also an input"),
        ("rename run 10=x", "there is no topic 10"),
        ("rename run sport", "needs TOPIC=NAME"),
        ("rename run 1=x 1=y", "two names"),
        ("infer run en.csv --side-by-side --chain 0", "does not go with --chain"),
        ("infer run en.csv --no-anchored --chain 0", "does not go with --chain"),
        ("infer run en.csv --interval 0.9", "only to a fit with responses"),
        ("infer rated en.csv --interval 1", "interval"),
        ("infer run en.csv --lang fr", "the corpus has en, de, zh"),
        ("infer run en.csv --out new.xlsx", "name it .csv"),
        ("infer run en.csv --out de.csv", "exists already"),
        ("export run --format pyldavis", "choose lang"),
        ("export run --format word2vec --words 3", "does not apply"),
        ("export run --format word2vec --out en.csv", "exists already"),
        ("import-mallet en.csv --lang en --out new", "not a MALLET state"),
        ("import-mallet en.csv --lang en --out run", "exists already"),
    ],
)
def test_a_mistake_gets_one_line(command, message):
    assert message in mistake(command)
