"""A number past 64 bits, or past a float, works or is refused. It never overflows."""

import inspect
from contextlib import suppress

import pytest
import tiny

from crosstopic import analysis, models
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference import fit

pytestmark = pytest.mark.filterwarnings("ignore::crosstopic.corpus.CrosstopicWarning")
DOCUMENTS, LEXICON = tiny.planted_documents(), tiny.planted_lexicon()
CORPUS = Corpus(DOCUMENTS)
FUNCTIONS = [Corpus, fit, models.CBiLDA, models.MLSLDA, models.SoftLink, models.TreePLTM]
FUNCTIONS += [analysis.transfer, analysis.document_bounds, analysis.topic_quality]
METHODS = ["transform", "score", "predict", "coefficients", "top_words", "resume"]


@pytest.fixture(scope="module")
def result():
    return fit(models.MLSLDA(2), CORPUS, num_sweeps=2, num_chains=1)


@pytest.mark.parametrize("huge", [2**64, -(10**400), 10**400], ids=["2**64", "-1e400", "1e400"])
def test_no_numeric_argument_overflows(result, huge):
    known = {"result": result, "model": models.LDA(2), "corpus": CORPUS, "documents": DOCUMENTS}
    known |= {"lexicon": LEXICON, "num_topics": 2, "num_sweeps": 1, "num_chains": 1}
    tried = 0
    for function in [*FUNCTIONS, *(getattr(result, name) for name in METHODS)]:
        parameters = inspect.signature(function).parameters
        usual = {name: known[name] for name in parameters if name in known}
        for name, parameter in parameters.items():
            if "int" in str(parameter.annotation) or "float" in str(parameter.annotation):
                tried += 1
                with suppress(CrosstopicError):
                    function(**usual | {name: huge})
    assert tried > 30


def test_the_refusal_names_the_argument_and_its_limit(result):
    with pytest.raises(CrosstopicError, match="num_sweeps must be at most 1,000,000,000"):
        result.transform(DOCUMENTS, num_sweeps=2**64)
    with pytest.raises(CrosstopicError, match=r"seed must be .* up to 2\*\*63"):
        models.simulate(models.LDA(2), CORPUS, seed=2**63)
    for name, huge in (("subsets", 2**64), ("margin", 10**400)):
        with pytest.raises(CrosstopicError, match=f"{name} must be"):
            analysis.compare([models.LDA(2)], DOCUMENTS, links=1, **{name: huge})
