"""The report's topics in a browser: many of them, in six languages, with text and effects."""

import pytest
from browser import browser

from crosstopic.analysis import effects, top_documents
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
    corpus = Corpus(documents.assign(text=f"{HOSTILE} " + documents.text), markup="strip")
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
    assert "no document's id or text" in silent


@pytest.mark.parametrize("width", [390, 1366])
def test_a_topic_opens_to_the_librarys_figures(tab, pages, result, width):
    tab.open(pages[0], width)
    shares = result.posterior.topic_shares()
    topic = int(shares.argmax())
    assert tab.each(TOPICS, "+e.dataset.value") == list((-shares).argsort(kind="stable")[:25])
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


def test_only_effects_that_exclude_zero_are_marked(tab, pages, result):
    tab.open(pages[0])
    tab.click("#topic-table-all")
    tab.each(".opener", "e.click()")
    table = effects(result, "response").query("term == 'response'")
    expected = set(table.topic[(table.lower > 0) | (table.upper < 0)])
    assert 0 < len(expected) < 30
    assert set(tab.each(".detail li .badge", "+e.closest('tr').id.slice(7)")) == expected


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
    assert tab.press("Tab") == "Topic"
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
