"""The labels and responses of rows that are not for training never reach a model."""

import numpy as np
import pandas as pd
import pytest
import tiny

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference import fit, load
from crosstopic.models import LDA, MLSLDA
from crosstopic.models.catalogue import choose_model

DOCUMENTS = tiny.labelled_documents().assign(response=np.arange(80) % 5 + 1.0)
DOCUMENTS["split"] = np.repeat(["train", "Training", None, "test", "dev"], 16)
HELD_OUT = DOCUMENTS.index >= 48
QUICK = {"num_sweeps": 10, "num_chains": 1}


def changed(rows):
    label, response = DOCUMENTS.label.mask(rows, "other"), DOCUMENTS.response.mask(rows, 100.0)
    return DOCUMENTS.assign(label=label, response=response)


@pytest.mark.parametrize(
    "model",
    [MLSLDA(3), MLSLDA(3, target="label"), LDA(3, prevalence="label + response")],
    ids=["response", "label", "prevalence"],
)
def test_held_out_values_change_no_draw(model, tmp_path):
    def read(result):
        more, test = result.resume(5), result.corpus.documents[HELD_OUT]
        answers = more.predict(test) if isinstance(model, MLSLDA) else more.transform(test)
        return more.assignments.tolist(), more.log_joint.tolist(), answers.tolist()

    expected = read(fit(model, Corpus(DOCUMENTS), **QUICK))
    fit(model, Corpus(changed(HELD_OUT)), **QUICK).save(tmp_path / "fit")
    assert read(load(tmp_path / "fit")) == expected
    for row in (0, 16, 32):
        assert read(fit(model, Corpus(changed(DOCUMENTS.index == row)), **QUICK)) != expected


@pytest.mark.parametrize("model", [MLSLDA(3), LDA(3, prevalence="label")])
def test_a_corpus_with_held_out_values_alone_is_refused(model):
    with pytest.raises(CrosstopicError, match="not for training, such as 'test'"):
        fit(model, Corpus(DOCUMENTS.assign(split="test")), **QUICK)


def test_a_formula_needs_a_link_without_a_held_out_side():
    rows = pd.DataFrame(tiny.planted_documents())
    rows = rows.assign(split=np.where(rows.lang == "en", "train", "test"), label=rows.link < "2")
    with pytest.raises(CrosstopicError, match="every link has a document that is not for"):
        fit(tiny.zoo_model("PLTM", 3, None, prevalence="label"), Corpus(rows), **QUICK)


def test_held_out_responses_do_not_choose_the_model():
    rows = DOCUMENTS.assign(lang="en", response=DOCUMENTS.response.where(HELD_OUT))
    assert choose_model(rows, has_lexicon=False, has_encoder=False)[0] == "lda"
