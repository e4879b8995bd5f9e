import numpy as np
import pytest
from command_line import mistake, succeed

from crosstopic.corpus import Corpus, read_documents, read_lexicon
from crosstopic.inference import fit, load
from crosstopic.inference.internal import fit_state
from crosstopic.models import LDA, MLSLDA, PLTM, CBiLDA, SoftLink, TreePLTM, WordTransfer

pytestmark = pytest.mark.usefixtures("here")
FIT = "fit en.csv de.csv --topics 3 --sweeps 10 --chains 1 --out out --overwrite"
FOREST = "--model word-transfer --lexicon en-de.txt"
SOFT = "--model softlink --lexicon en-de.txt"


def outcome(options):
    succeed(f"{FIT} {options}")
    result = load("out")
    return result.assignments.tolist(), result.log_joint.tolist(), result.trace.draw.values.tolist()


@pytest.mark.parametrize(
    ("name", "model", "with_lexicon"),
    [
        ("lda", LDA, False),
        ("pltm", PLTM, False),
        ("word-transfer", WordTransfer, True),
        ("tree-pltm", TreePLTM, True),
        ("mlslda", MLSLDA, False),
        ("mlslda", MLSLDA, True),
        ("cbilda", CBiLDA, False),
        ("softlink", SoftLink, True),
    ],
)
@pytest.mark.filterwarnings("ignore::crosstopic.corpus.CrosstopicWarning")
def test_each_model_gives_the_librarys_draws(name, model, with_lexicon):
    facts = succeed(f"{FIT} --json --model {name}" + " --lexicon en-de.txt" * with_lexicon).json()
    lexicon = [read_lexicon("en-de.txt")] * with_lexicon
    corpus = Corpus(read_documents("en.csv", "de.csv"))
    expected = fit(model(3, *lexicon), corpus, num_sweeps=10, num_chains=1)
    np.testing.assert_array_equal(load("out").assignments, expected.assignments)
    assert (facts["model"], facts["log_joint"]) == (model.__name__, expected.log_joint.tolist())


@pytest.mark.parametrize(
    ("base", "changes"),
    [
        (
            "",
            "--topics 4; --sweeps 11; --chains 2 --workers 2; --seed 1; --alpha 0.1; "
            "--alpha 1,2,3; --beta 0.5; --beta en=0.5,de=0.2; --beta 0.5 --beta de=0.1; "
            "--record-every 5; --sample-priors; --sample-priors --alpha-by-topic; "
            "--sample-priors --alpha 1; --min-df 2; --min-df de=2; --max-df 0.5; --stem no; "
            "--stem de=no; --stop-words none; "
            "--stop-words en=en-de.txt; --columns link=half; --encoding koi8-r",
        ),
        ("--model lda", "--keep-lang de"),
        (FOREST, "--max-paths 1; --no-identical-strings; --sample-priors"),
        ("--model tree-pltm --lexicon wordnet.xml", "--emission 2; --growth 3; --sample-priors"),
        ("--model mlslda", "--sigma2 0.1; --sample-priors"),
        ("--model cbilda", "--chi 50; --sample-priors"),
        (SOFT, "--source de; --source-sweeps 3; --sample-priors"),
    ],
)
def test_every_option_changes_the_fit_in_its_own_way(base, changes):
    seen = [outcome(base)]
    for change in changes.split(";"):
        found = outcome(f"{base} {change}")
        assert found not in seen, change
        seen.append(found)


def test_lexicons_are_read_together_and_with_their_options(here):
    (here / "more.txt").write_text("eats frisst\n")
    plain, joined = outcome(FOREST), outcome(f"{FOREST} --lexicon more.txt --lexicon-lang en,de")
    assert plain != joined != outcome(f"{FOREST} --lexicon-encoding cp1252") != plain
    assert "more.txt" in mistake(f"{FIT} {FOREST} --lexicon more.txt")
    assert "en-de.txt" in mistake(f"{FIT} {FOREST} --lexicon-format cedict")


def test_files_without_a_language_take_one_each(here):
    expected = outcome("")
    (here / "en.csv").rename("first"), (here / "de.csv").rename("second")
    succeed(FIT.replace("en.csv de.csv", "--lang en,de --format csv first second"))
    assert load("out").assignments.tolist() == expected[0]


@pytest.mark.parametrize(
    ("options", "sampled"),
    [
        ("", {"alpha": 2, "beta_en": 2, "beta_de": 2}),
        ("--alpha-by-topic --beta 0.1", {"alpha": 3}),
        (SOFT, {"beta_en": 2, "beta_de": 2}),
        ("--model cbilda --alpha 1 --beta 1", {"chi": 2}),
        (f"{FOREST} --alpha 1", {"beta": 2}),
    ],
)
def test_sampled_priors_go_into_the_trace(options, sampled):
    succeed(f"{FIT} --sample-priors {options}")
    trace = load("out").trace
    assert {name: trace[name].ndim for name in trace if name != "log_joint"} == sampled


def test_cvl_is_traced_without_changing_the_draws():
    assert outcome("") == outcome("--trace-cvl")
    assert 0 < load("out").trace.cvl.item() < 1


def test_a_fit_starts_from_an_earlier_one():
    succeed("fit sample.jsonl --split train --topics 10 --sweeps 0 --chains 2 --init run --out out")
    np.testing.assert_array_equal(load("out").assignments, load("run").assignments)


def test_a_test_split_is_never_fitted_in_silence():
    command = "fit sample.jsonl --topics 2 --sweeps 0 --chains 1 --overwrite --out out"
    assert "have another split, and give only their text" in succeed(command).err
    assert "another split" not in succeed(f"{command} --split train").err
    assert set(load("out").corpus.documents.split) == {"train"}


@pytest.mark.parametrize(
    ("options", "shapes"),
    [
        ("", {"alpha": (), "beta": ()}),
        ("--alpha 0.3", {}),
        ("--beta 0.01", {"alpha": ()}),
        ("--alpha 0.3 --sample-priors", {"beta_en": (), "beta_de": ()}),
        ("--sample-priors --alpha-by-topic", {"alpha": (3,), "beta_en": (), "beta_de": ()}),
        ("--model cbilda --beta 0.01 --sample-priors", {"alpha": (), "chi": ()}),
        ("--model word-transfer --lexicon en-de.txt", {}),
    ],
)
def test_which_priors_are_learned(options, shapes):
    succeed(f"{FIT} {options}")
    sampled = fit_state(load("out")).structure.priors.sampled
    assert {name: prior.shape for name, prior in sampled.items()} == shapes


def test_the_summary_gives_alpha_per_topic_and_in_sum():
    assert "0.2 per topic, 3 in sum" in succeed(f"{FIT} --topics 15 --alpha 0.2").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--topics 0", "--topics: needs a whole number from 1 up"),
        ("--topics 10001", "10,000"),
        ("--alpha 0", "--alpha: needs a positive number"),
        ("--alpha nan", "--alpha: needs a positive number"),
        ("--alpha 1,2", "alpha has the shape"),
        ("--beta 0,01", "needs a positive number"),
        ("--beta 1,2", "two values"),
        ("--min-df fr=2", "names fr"),
        ("--chi 3", "--chi does not apply to pltm"),
        ("--lexicon en-de.txt", "--lexicon does not apply to pltm"),
        ("--lexicon-lang en,de", "applies only with --lexicon"),
        ("--model mlslda --emission 5", "without a --lexicon"),
        ("--model word-transfer", "needs a --lexicon"),
        (f"{FOREST} --source en", "--source does not apply"),
        (f"{FOREST} --growth 2", "--growth applies only to an ontology"),
        (f"{SOFT} --sample-priors --alpha-by-topic", "to softlink"),
        (f"{SOFT} --init random", "does not apply to softlink"),
        ("--alpha-by-topic", "only with --sample-priors"),
        ("--sample-priors --alpha 1 --beta 1", "nothing to sample"),
        (f"{FOREST} --sample-priors --alpha 1 --beta 1", "nothing to sample"),
        ("--workers 1 --scheduler x", "not allowed with"),
        ("--resume", "not allowed with"),
        ("--split train", "no split column"),
        ("--keep-lang fr", "only en, de"),
        ("--keep-lang en", "needs linked documents"),
        ("--keep-lang en --model lda --trace-cvl", "needs two languages"),
        ("--columns label=kind", "en.csv"),
        ("--columns body", "OURS=THEIRS"),
        ("--init nothing", "nothing: no such file"),
        ("--init run", "10 topics"),
        ("--topic 3", "see crosstopic fit --help"),
        ("--out nowhere/out", "folder nowhere does not exist"),
        ("--out .", "not a plain file"),
        ("--out en.csv", "also an input"),
    ],
)
def test_a_mistake_gets_one_line_and_no_file(here, options, message):
    assert message in mistake(f"{FIT} {options}")
    assert not (here / "out").exists()


def test_an_earlier_run_is_refused_before_any_file_is_read(here):
    before = (here / "run").read_bytes()
    assert "run: exists already" in mistake("fit missing.csv --out run")
    assert "missing.csv" in mistake("fit missing.csv --out run --overwrite")
    assert (here / "run").read_bytes() == before
