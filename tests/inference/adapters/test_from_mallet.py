import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosstopic.corpus import CrosstopicError, CrosstopicWarning
from crosstopic.inference import from_mallet

HEADER = "#doc lang pos typeindex type topic\n"
# Tuple 0 lacks English, and tuple 2 is empty.
STATE = HEADER + "0 1 0 0 Öl 2\n1 0 0 0 new york 0\n1 0 1 1 null 1\n1 1 0 0 Öl 0\n3 0 0 1 null 2\n"
KEYS = (
    "0\t0,25\n 0\t1\t0.02\tnew york \n 1\t1\t3.0E-4\tÖl \n"
    "1\t1,5\n 0\t1\t0.02\tnull \n 1\t0\t3.0E-4\t\n"
    "2\t0,5\n 0\t1\t0.02\tnull \n 1\t1\t3.0E-4\tÖl \n"
    "3\t0\n 0\t0\t0.02\t\n 1\t0\t3.0E-4\t\n"
)


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        data = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return write


def test_tokens_and_topics_keep_their_places(write):
    result = from_mallet(write("state.gz", STATE), ["en", "de"])
    tokens, documents = result.corpus.tokens(), result.corpus.documents
    assert result.corpus.languages == ("en", "de")
    assert tokens.word.tolist() == ["Öl", "new york", "null", "Öl", "null"]
    assert documents.link[tokens.document].tolist() == ["0", "1", "1", "1", "3"]
    assert result.assignments.tolist() == [[2, 0, 1, 0, 2]]
    assert result.corpus.document_groups.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert result.parameters() == {"alpha": 50 / 3, "beta": 0.01}


def test_keys_give_the_priors_in_any_locale_and_the_unused_topics(write):
    keys = write("keys.txt", KEYS, "cp1252")
    result = from_mallet(write("state", STATE.replace("\n", "\r\n")), "en,de", keys=keys)
    priors = result.parameters()
    assert result.num_topics == 4
    assert priors["alpha"] == pytest.approx([0.25, 1.5, 0.5, 0], abs=5e-6)
    assert (priors["beta_en"], priors["beta_de"]) == (0.02, 3e-4)


def test_options_override_the_files(write):
    state, keys = write("state", STATE), write("keys", KEYS)
    result = from_mallet(state, ["en", "de"], keys=keys, num_topics=6, alpha=0.2, beta=0.3)
    assert (result.num_topics, result.parameters()) == (6, {"alpha": 0.2, "beta": 0.3})


def test_keys_of_another_run_get_a_warning(write):
    keys = write("keys", KEYS.replace(" 0\t1\t", " 0\t7\t"))
    with pytest.warns(CrosstopicWarning, match="another run"):
        from_mallet(write("state", STATE), ["en", "de"], keys=keys)


def test_inputs_give_names_and_labels_by_line(write):
    english = write("a.txt", "\nb\tcity\tNew York null\n\nd\tnone\tnull\ne\tlast\tthe\n")
    german = write("b.txt", "w\toil\tÖl\nx\tcity\tÖl\n")
    result = from_mallet(write("state", STATE), ["en", "de"], inputs=[english, german])
    documents = result.corpus.documents
    assert documents.id[result.corpus.tokens().document].tolist() == list("wbbxd")
    assert documents.label[[1, 2, 8]].tolist() == ["oil", "city", "last"]
    with pytest.raises(CrosstopicError, match=r"a\.txt, line 1: has no text"):
        from_mallet(write("state", STATE), ["de", "en"], inputs=[german, english])


def test_a_state_of_train_topics_is_lda_with_its_own_priors(write):
    head = "#doc source pos typeindex type topic\n#alpha : 0.5 0.25 1.0 \n#beta : 0.07\n"
    result = from_mallet(write("state", head + "0 NA 0 0 a 1\n1 /my files/b 0 1 b 0\n"), ["en"])
    assert (result.model_name, result.assignments.tolist()) == ("LDA", [[1, 0]])
    assert result.corpus.vocabulary["en"] == ("a", "b")
    assert result.parameters()["alpha"].tolist() == [0.5, 0.25, 1.0]
    assert result.parameters()["beta"] == 0.07


@pytest.mark.parametrize(
    ("state", "options", "message"),
    [
        ("a\tb\ttext\n", {}, "not a MALLET state"),
        (HEADER, {}, "no tokens"),
        (STATE + "3 1 0 0 Öl\n", {}, "line 7"),
        (STATE + "3 2 0 0 x 0\n", {}, "languages is 3, not 2"),
        (STATE + "9999999999 0 0 0 x 0\n", {}, "past the limit"),
        (STATE + "3 1 0 0 x 70000\n", {}, "num_topics"),
        (STATE, {"num_topics": 2}, "uses topic 2"),
        (STATE, {"inputs": ["one.txt"]}, "one file for each"),
    ],
)
def test_mistakes_are_named(write, state, options, message):
    with pytest.raises(CrosstopicError, match=message):
        from_mallet(write("state", state), ["en", "de"], **options)


@pytest.mark.filterwarnings("ignore::crosstopic.corpus.CrosstopicWarning")
@settings(max_examples=60)
@given(
    st.integers(0, len(KEYS)),
    st.integers(0, 3),
    st.text("019 \t\n-,.Ena#", max_size=3),
    st.booleans(),
)
def test_damage_ends_in_a_fit_or_in_our_error(tmp_path_factory, at, cut, extra, in_keys):
    folder, texts = tmp_path_factory.mktemp("damaged"), {"state": STATE, "keys": KEYS}
    name = "keys" if in_keys else "state"
    texts[name] = texts[name][:at] + extra + texts[name][at + cut :]
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    try:
        result = from_mallet(folder / "state", ["en", "de"], keys=folder / "keys")
    except CrosstopicError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(result.log_joint).all()


def test_numbers_in_a_source_are_no_part_of_a_word(tmp_path):
    lines = ["0 minutes/Meeting 2020 02 final.txt 0 0 budget 1", "1 NA 0 1 top 10 20 hits 0"]
    (tmp_path / "state").write_text("\n".join(["#doc source pos typeindex type topic", *lines]))
    corpus = from_mallet(tmp_path / "state", ["en"]).corpus
    assert corpus.tokens()["word"].tolist() == ["budget", "top 10 20 hits"]
