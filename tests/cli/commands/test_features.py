import numpy as np
import pytest
from command_line import mistake, succeed

from crosstopic.corpus import Corpus, read_documents, read_vectors
from crosstopic.inference import fit, load
from crosstopic.models import EncoderTransfer

pytestmark = pytest.mark.usefixtures("here")
FIT = "fit en.csv de.csv --topics 3 --sweeps 10 --chains 1 --out out --overwrite"
VECTORS = "--vectors en=en.vec --vectors de=de.vec"


def test_covariates_and_vectors_give_the_librarys_fit(here):
    corpus = Corpus(read_documents("en.csv", "de.csv"))
    for lang, words in corpus.vocabulary.items():
        lines = (f"{word} {len(word)} {ord(word[0]) % 7} 1\n" for word in words)
        (here / f"{lang}.vec").write_text("".join(lines), "utf-8")
    summary = succeed(f"{FIT} --model encoder-transfer {VECTORS} --prevalence C(half)").out
    assert "C(half) (1 column)" in summary and "en.vec, de.vec" in summary
    vectors = read_vectors("en.vec", "de.vec", languages=["en", "de"])
    model = EncoderTransfer(3, vectors, prevalence="C(half)")
    expected = fit(model, corpus, num_sweeps=10, num_chains=1)
    np.testing.assert_array_equal(load("out").assignments, expected.assignments)
    (here / "en.vec").unlink()
    succeed("infer out en.csv")
    assert "covariate 'half'" in mistake("infer out sample.jsonl --keep-lang en")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--prevalence party", "covariate 'party'"),
        ("--model cbilda --prevalence half", "--prevalence does not apply to cbilda"),
        ("--prevalence half --sample-priors --alpha-by-topic", "--alpha-by-topic does not apply"),
        ("--encoder default", "--encoder does not apply to pltm"),
        ("--model mlslda --vectors en.csv", "each file's language"),
        (f"--model mlslda --encoder default {VECTORS}", "give one of them"),
    ],
)
def test_mistakes(options, message):
    assert message in mistake(f"{FIT} {options}")
