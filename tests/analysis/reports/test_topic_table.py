"""The report's topics in a browser: many of them, in six languages, with text and effects."""

import io

import numpy as np
import pandas as pd
import pytest
from browser import browser

from crosstopic.analysis import alignment, effects, top_documents, word_vectors
from crosstopic.analysis.reports import fit_page
from crosstopic.analysis.reports.contents import take_measures
from crosstopic.corpus import Corpus, sample_documents, sample_lexicon
from crosstopic.inference import fit
from crosstopic.models import PLTM

HOSTILE = "<script>window.hacked=1</script>"
TOPICS = "#topic-table tbody th"


@pytest.fixture(scope="module")
def result():
    documents = sample_documents().query("split == 'train'")
    text = f"{HOSTILE} " + documents.text
    text[documents.index[documents.lang == "de"][0]] += " Müßiggänger"
    corpus = Corpus(documents.assign(text=text), markup="strip")
    result = fit(PLTM(30, alpha=0.1), corpus, num_sweeps=40, num_chains=1)
    return result.rename({int(result.posterior.topic_shares().argmin()): "Smallest"})


@pytest.fixture(scope="module")
def pages(result, tmp_path_factory):
    """The report with two examples, and with none."""
    found = take_measures(result, target="de", pairs=sample_lexicon(), formula="response")
    folder = tmp_path_factory.mktemp("pages")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fit_page, "embed_figure", lambda *_: "data:,")
        return [fit_page.write_report(found, folder / f"{n}.html", examples=n) for n in (2, 0)]


@pytest.fixture(scope="module")
def tab():
    with browser() as opened:
        yield opened


def test_the_page_says_what_it_quotes_and_can_quote_nothing(result, pages):
    quoting, silent = (page.read_text("utf-8") for page in pages)
    assert "synthetic-en" in quoting and "window.hacked" in quoting and "examples=0" in quoting
    assert "synthetic-" not in silent and "window.hacked" not in silent
    assert "iggänger" in quoting and "iggänger" not in silent
    assert "no document's id or text" in silent


@pytest.mark.parametrize("width", [390, 1366])
def test_a_topic_opens_to_the_librarys_figures(tab, pages, result, width):
    tab.open(pages[0], width)
    shares = result.posterior.topic_shares()
    apart = alignment(result, target="de", pairs=sample_lexicon()).verdict != "shared"
    order = np.lexsort((-shares, apart))
    topic = int(order[0])
    assert tab.each(TOPICS, "+e.dataset.value") == list(order[:25])
    assert tab.each("#findings h2")[1].startswith(f"{sum(~apart)} of 30 topics mean the same")
    words = f"#topic-{topic} .words [lang=de] bdi"
    assert len(tab.each(words)) == 5 and tab.each(".detail") == []
    tab.click(f"#topic-{topic} .opener")
    assert tab.each(words) == result.posterior.top_words(10).de[topic]
    best = [top_documents(result, topic, 2, lang=lang) for lang in result.corpus.languages]
    assert tab.each("blockquote bdi") == [name for each in best for name in each.id]
    assert all(each.startswith(HOSTILE) and len(each) <= 200 for each in tab.each("blockquote p"))
    assert tab.evaluate("[window.hacked, document.documentElement.scrollWidth]") == [None, width]
    assert tab.each("#topics .scroll", "e.scrollWidth - e.clientWidth") == [0]
    assert tab.reported("Runtime.exceptionThrown") == []


def test_the_effects_are_marked_and_saved_as_the_library_has_them(tab, pages, result, tmp_path):
    tab.open(pages[0])
    tab.click("#topic-table-all")
    tab.each(".opener", "e.click()")
    table = effects(result, "response").query("term == 'response'")
    expected = set(table.topic[(table.lower > 0) | (table.upper < 0)])
    assert 0 < len(expected) < 30
    assert set(tab.each(".detail li .badge", "+e.closest('tr').id.slice(7)")) == expected
    _, content = tab.download("[aria-label='The table Effects'] button:nth-child(2)", tmp_path)
    saved, table = pd.read_csv(io.BytesIO(content)), table.sort_values("estimate", ascending=False)
    assert set(saved.Unit) == {"points per unit of response"}
    np.testing.assert_allclose(saved[["Effect", "Upper"]], 100 * table[["estimate", "upper"]])


def test_the_search_ranks_topics_for_any_word_and_outlasts_going_back(tab, pages, result):
    tab.open(pages[0])
    tab.type("#search", "mussigganger")
    assert "gänger" in tab.each(".hit")[0]
    vectors = word_vectors(result, "en")
    word = (vectors.max(axis=1) - 0.7).abs().idxmin()  # which has a second topic
    shares = vectors.loc[word].to_numpy()
    for query in (word.upper(), f"{word}ish"):  # a form that no document has
        tab.type("#search", query)
        listed = tab.each(TOPICS, "+e.dataset.value")
        assert set(np.flatnonzero(shares > 0.05)) <= set(listed) and len(listed) > 1
        assert shares[listed[0]] == shares.max()
    tab.events.clear()
    tab.call("Page.navigate", url=pages[1].as_uri())
    tab.wait_for("Page.loadEventFired")
    tab.events.clear()
    before = tab.call("Page.getNavigationHistory")["entries"][-2]
    tab.call("Page.navigateToHistoryEntry", entryId=before["id"])
    tab.wait_for("Page.loadEventFired")
    assert tab.each("#search", "e.value") == [query]
    assert tab.each(TOPICS, "+e.dataset.value") == listed


@pytest.mark.parametrize("width", [688, 1017], ids=["portrait", "landscape"])
def test_print_holds_everything_and_names_a_filter(tab, pages, width):
    tab.open(pages[0], width)
    with tab.printing():
        assert len(tab.each(".detail")) == len(tab.each("#effect-table tbody tr")) == 30
        assert tab.each("details:not([open]), .filter") == []
        assert len(tab.each("#topic-table thead th")) == 10
        assert max(tab.each("table", "e.getBoundingClientRect().right")) <= width
    tab.type("#search", "smallest")
    with tab.printing():
        assert tab.each(".filter") == ["Only the topics that match “smallest” are listed: 1 of 30."]


@pytest.mark.parametrize("width", [390, 1366])
def test_the_keyboard_searches_sorts_and_opens(tab, pages, width):
    tab.open(pages[0], width)
    for _ in range(20):
        tab.press("Tab")
        if tab.evaluate("document.activeElement.id") == "search":
            break
    tab.call("Input.insertText", text="smallest")
    (named,) = tab.each(TOPICS)  # though it is past the first 25
    assert named.endswith("Smallest")
    tab.each("#search", "(e.value = '', e.dispatchEvent(new Event('input')))")
    assert [tab.press("Tab") for _ in range(4)] == ["Copy", "CSV", "LaTeX", "Topic"]
    tab.press("Enter")
    assert tab.each(TOPICS, "+e.dataset.value") == list(range(25))
    assert [tab.press("Tab") for _ in range(3)] == ["Alignment", "Share", "Coherence"]
    tab.press("Tab")
    assert tab.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    for key, opened in (("Enter", ["detail-0"]), ("Space", [])):
        tab.press(key)
        assert tab.each(".detail", "e.id") == opened
        assert tab.each("[aria-expanded=true]", "e.getAttribute('aria-controls')") == opened
    assert [tab.press("Tab") for _ in range(25)][-1] == "Show all 30"
    assert tab.press("Enter").split()[0] == "25"
    assert len(tab.each(TOPICS)) == 30
