import io
import subprocess
import sys
import warnings

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager, pyplot
from matplotlib.figure import Figure

from crosstopic.analysis import (
    adaptation,
    coherence,
    cvl_monitor,
    plot_adaptation_bound,
    plot_cvl,
    plot_cvl_cnpmi,
    plot_entropy,
    plot_topic_shares,
    plot_trace,
    plot_transfer_bound,
    plot_tsne,
    transfer,
)
from crosstopic.corpus import Corpus, sample_documents
from crosstopic.corpus.errors import CrosstopicError, CrosstopicWarning
from crosstopic.inference import fit
from crosstopic.inference.internal import import_arviz
from crosstopic.models import MLSLDA

DOCUMENTS = sample_documents(languages=["en", "de"])
TEST = DOCUMENTS[DOCUMENTS.split == "test"]


@pytest.fixture(scope="module")
def result():
    corpus = Corpus(DOCUMENTS[DOCUMENTS.split == "train"])
    options = {"num_sweeps": 60, "num_chains": 2, "record_every": 3, "monitors": [cvl_monitor()]}
    return fit(MLSLDA(8), corpus, **options)


@pytest.fixture(scope="module")
def table(result):
    return coherence(result, TEST, transfer(result))


@pytest.fixture(scope="module")
def adapted(result):
    return adaptation(result, TEST)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def bars_of(ax, *words):
    pairs = pd.DataFrame(words, columns=["source_word", "target_word"])
    return plot_transfer_bound(pairs.assign(cvl=0.1, error_term=0.2, bound=0.3), ax=ax)


def test_importing_analysis_loads_no_heavy_library():
    code = "import sys, crosstopic.analysis; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert not {"matplotlib", "arviz", "sklearn"} & set(loaded.decode().split())


def test_every_plot_draws_on_the_given_axes_and_changes_nothing_else(result, table, adapted):
    inputs = {
        plot_trace: result,
        plot_cvl: result,
        plot_topic_shares: result,
        lambda result, ax: plot_tsne(result, max_documents=20, ax=ax): result,
        plot_cvl_cnpmi: table,
        plot_entropy: table,
        plot_transfer_bound: table,
        plot_adaptation_bound: adapted,
    }
    figures, settings = pyplot.get_fignums(), matplotlib.rcParams.copy()
    for plot, given in inputs.items():
        ax = Figure().add_subplot()
        assert plot(given, ax=ax) is ax
        assert ax.has_data()
        assert ax.get_xlabel()
    assert pyplot.get_fignums() == figures
    assert dict.items(matplotlib.rcParams) == dict.items(settings)


def test_the_trace_is_per_token_after_the_burn_in(result):
    matplotlib.use("agg")
    ax = plot_trace(result, burn_in=30)
    pyplot.close(ax.figure)
    expected = result.trace.log_joint.sel(draw=slice(31, None)) / result.corpus.num_tokens
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], expected)
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), expected.draw)


def test_eta_gets_a_line_for_each_topic(result, ax):
    lines = [line.get_ydata() for line in plot_trace(result, "eta", ax=ax).lines]
    np.testing.assert_allclose(lines, result.trace.eta[result.best_chain].T)


@pytest.mark.arviz
@pytest.mark.parametrize(("burn_in", "first"), [(None, 10), (6, 2)])
def test_cvl_has_its_running_mean_and_monte_carlo_error(result, ax, burn_in, first):
    plot_cvl(result, burn_in=burn_in, chain=1, ax=ax)
    late = result.trace[["cvl"]].isel(chain=[1], draw=slice(first, None))
    np.testing.assert_allclose(ax.lines[1].get_ydata(), pd.Series(late.cvl[0]).expanding().mean())
    corners = ax.collections[0].get_paths()[0].vertices
    error = float(import_arviz().mcse(late).cvl)
    assert np.ptp(corners[corners[:, 0] == 60, 1]) == pytest.approx(4 * error)


def test_the_cvl_of_fixed_pairs_is_drawn_if_it_was_traced(result, ax):
    longer = result.resume(6, monitors=[cvl_monitor(transfer(result))])
    plot_cvl(longer, chain=0, ax=ax)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), longer.trace.fixed_cvl[0, -2:])
    assert ax.get_ylabel() == "mean CVL of fixed pairs"


def test_topic_shares_are_each_languages_own(result, ax):
    plot_topic_shares(result, chain=1, ax=ax)
    shares = pd.crosstab(result.corpus.tokens().lang, result.assignments[1], normalize="index")
    topics = [int(label.get_text()) for label in ax.get_xticklabels()]
    for lang, marks in zip(legend(ax), ax.collections[1:], strict=True):
        np.testing.assert_allclose(marks.get_offsets()[:, 1], shares.loc[lang, topics])


def test_names_are_drawn_as_written(result, ax):
    plot_topic_shares(result.rename({1: r"$\nonsense$"}), ax=ax).figure.draw_without_rendering()
    assert {r"$\nonsense$", "0"} <= {label.get_text() for label in ax.get_xticklabels()}


def test_tsne_colours_one_map_by_language_or_by_label(result):
    documents = TEST.assign(label=TEST.label.where(TEST.label != "sport"))
    by_language, by_label = (
        plot_tsne(result, documents, by=by, ax=Figure().add_subplot()) for by in ("lang", "label")
    )
    assert legend(by_language) == ["en", "de"]
    assert set(legend(by_label)) == set(documents.label.dropna()) | {"(other or none)"}
    first, second = (
        sorted(tuple(point) for marks in ax.collections for point in marks.get_offsets())
        for ax in (by_language, by_label)
    )
    assert first == second
    assert len(first) == len(TEST)


def test_cvl_against_cnpmi_names_the_correlation(table, ax):
    plot_cvl_cnpmi(table, ax=ax)
    np.testing.assert_allclose(ax.collections[0].get_offsets(), table[["cvl", "cnpmi"]])
    assert legend(ax)[0].replace("−", "-").endswith(f"r = {table.cvl.corr(table.cnpmi):.2f}")


@pytest.mark.parametrize(
    ("undefined", "shown"),
    [
        ([], ["monolingual_entropy", "crosslingual_entropy"]),
        (["monolingual_entropy"], ["document_kl", "word_kl"]),
        (["crosslingual_entropy"], ["document_entropy", "word_entropy"]),
    ],
)
def test_the_entropy_plane_exists_for_every_model(table, ax, undefined, shown):
    plot_entropy(table.assign(**dict.fromkeys(undefined, np.nan)), ax=ax)
    np.testing.assert_allclose(ax.collections[0].get_offsets(), table[shown])


def test_the_terms_stack_up_to_the_bounds(table, adapted):
    many, few, one = (Figure().add_subplot() for _ in range(3))
    heights, edges, _ = plot_transfer_bound(table, ax=many).patches[0].get_data()
    assert heights @ np.diff(edges) == pytest.approx(table.bound.sum())
    tops = plot_transfer_bound(table.head(5), ax=few).patches[-5:]
    np.testing.assert_allclose([bar.get_bbox().x1 for bar in tops], sorted(table.bound.head(5)))
    last = plot_adaptation_bound(adapted, ax=one).patches[-1]
    assert last.get_bbox().x1 == pytest.approx(adapted.bound)


def test_words_and_labels_stay_literal(result, ax):
    bars_of(ax, ("$x$", r"$\nonsense$"), ("<script>", "_a"))
    plot_tsne(result, TEST.head(8).assign(label=["_a", "$y^$"] * 4), by="label", ax=ax.twinx())
    picture = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture, format="svg")
    for text in ("$x$", r"$\nonsense$", "&lt;script&gt;", ">_a<", ">$y^$<"):
        assert text in picture.getvalue()


def test_chinese_is_never_drawn_as_boxes(ax):
    has_font = any("CJK" in font.name for font in font_manager.fontManager.ttflist)
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # Matplotlib warns of each box.
        if not has_font:
            warnings.simplefilter("ignore", CrosstopicWarning)
        bars_of(ax, ("water", "水")).figure.savefig(io.BytesIO())
    assert not has_font or "水" in ax.get_yticklabels()[0].get_text()


def test_a_letter_without_a_font_is_spelled_out(ax):
    with pytest.warns(CrosstopicWarning, match="no font"):
        bars_of(ax, ("a", "b\U0010fff0"))
    assert "b<U+10FFF0>" in ax.get_yticklabels()[0].get_text()


def test_arabic_runs_from_right_to_left(ax):
    from matplotlib.textpath import TextPath

    # The word's only tall letter is its first.
    (label,) = bars_of(ax, ("name", "اسم")).get_yticklabels()
    word = label.get_text().partition("–")[2]
    x, y = TextPath((0, 0), word, prop=label.get_fontproperties()).vertices.T
    assert x[y.argmax()] > np.median(x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda result, table: plot_trace(result, "nothing"), "only log_joint"),
        (lambda result, table: plot_trace(result, burn_in=60), "no draw of log_joint"),
        (lambda result, table: plot_cvl(result, chain=2), "no chain 2"),
        (lambda result, table: plot_tsne(result, by="author"), "no 'author'"),
        (lambda result, table: plot_tsne(result, TEST.head(3)), "needs 4 documents"),
        (lambda result, table: plot_entropy(result), "needs the table from transfer"),
        (lambda result, table: plot_cvl_cnpmi(table.drop(columns="cvl")), "make it with coherence"),
        (lambda result, table: plot_transfer_bound(table.head(0)), "no rows"),
        (lambda result, table: plot_adaptation_bound(table), "a result of adaptation"),
    ],
)
def test_mistakes_are_named(result, table, call, message):
    with pytest.raises(CrosstopicError, match=message):
        call(result, table)
