import numpy as np
import pandas as pd
import pytest
from command_line import mistake, succeed

from crosstopic.inference import load

pytestmark = pytest.mark.usefixtures("here")


def test_a_fit_without_text_has_the_same_draws_and_its_shares_go_out_by_file(here):
    command = "fit en.csv de.csv --topics 3 --sweeps 2 --chains 1 --keep-lang en,de --min-df 2,de=3"
    succeed(f"{command} --out whole")
    succeed(f"{command} --drop-text --out lean")
    whole, lean = load("whole"), load("lean")
    np.testing.assert_array_equal(lean.assignments, whole.assignments)
    assert "text" not in lean.corpus.documents
    assert "names fr" in mistake(f"{command} --drop-text --stem fr=no --out other")
    assert "the lang 'fr'" in mistake(f"{command} --drop-text --keep-lang en,fr --out other")

    assert "needs a folder" in mistake("export lean --format shares-parquet")
    succeed("export lean --format shares-parquet --chain 0 --out shares")
    german = pd.read_parquet(here / "shares" / "shares-00001.parquet")
    expected = lean.doc_topic()[lean.corpus.document_languages == 1]
    np.testing.assert_allclose(german.filter(like="topic_"), expected, atol=1e-6)
