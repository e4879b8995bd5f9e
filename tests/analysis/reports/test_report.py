import csv
import html
import io
import re
import shutil
import subprocess
import threading
import time
import warnings
from concurrent import futures
from contextlib import suppress

import matplotlib
import numpy as np
import pandas as pd
import pytest
from browser import browser
from matplotlib.image import imread

from crosstopic.analysis import alignment, report, retrieval, transfer, transfer_verdict
from crosstopic.analysis.reports import contents
from crosstopic.analysis.reports import fit_page as reporting
from crosstopic.analysis.reports.pages import embed_figure
from crosstopic.analysis.verdicts.topics import mean_similarity
from crosstopic.corpus import Corpus, sample_documents, sample_lexicon
from crosstopic.corpus.errors import CrosstopicError, CrosstopicWarning, warn
from crosstopic.inference import fit
from crosstopic.inference.internal import installed_software
from crosstopic.models import LDA, MLSLDA, PLTM, CBiLDA, SoftLink, TreePLTM, WordTransfer

DOCUMENTS = sample_documents(languages=["en", "ar", "zh"])
TRAIN, REFERENCE, TEST = (
    DOCUMENTS[DOCUMENTS.split == split] for split in ("train", "reference", "test")
)
TOPICS = "#topic-table tbody th"
LEXICON = sample_lexicon()
HOSTILE = "<script>window.hacked=1</script>"
FORMULA = '=1+"5%_x"'
# The words that a line break cuts, other than at a hyphen.
BROKEN_WORDS = """[...e.childNodes].filter((node) => node.data).flatMap((node) =>
    [...node.data.matchAll(/(?<![\\w<])[A-Za-z]{2,25}\\b/g)].filter(({0: word, index}) => {
        const range = new Range();
        range.setStart(node, index), range.setEnd(node, index + word.length);
        return new Set([...range.getClientRects()].map((box) => box.top)).size > 1;
    }).map(([word]) => word))"""


@pytest.fixture(scope="module")
def result():
    """A supervised fit in three languages, with markup and a very long word among its top words."""
    odd = [{"lang": "en", "tokens": [HOSTILE, "Ünïcode", "w" * 200] * 100}]
    corpus = Corpus(TRAIN)
    tokens = corpus.tokens().groupby("document").word.agg(list)
    documents = corpus.documents.drop(columns="text").assign(tokens=tokens)
    documents = pd.concat([documents.drop(columns="id"), pd.DataFrame(odd)], ignore_index=True)
    return fit(MLSLDA(10, alpha=0.3), Corpus(documents), num_sweeps=200, num_chains=2)


@pytest.fixture(scope="module")
def page(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "a report.html"
    return report(
        result.rename({0: FORMULA}),
        path,
        reference=REFERENCE,
        test=TEST,
        pairs=LEXICON,
        title=HOSTILE,
    )


@pytest.fixture(scope="module")
def tab():
    with browser() as opened:
        yield opened


@pytest.fixture
def sections(tmp_path, monkeypatch):
    """Return the words of each section of a report, sparing the time for its figures."""
    monkeypatch.setattr(reporting, "embed_figure", lambda *_: "data:,")
    return lambda result, **options: read(report(result, tmp_path / "report.html", **options))


def read(path):
    found = re.findall(
        r'<section id="(\w+)"[^>]*>(.*?)</section>', path.read_text("utf-8"), re.DOTALL
    )
    return {
        name: " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split()) for name, body in found
    }


def paragraph(sections):
    return sections["about"].partition(" References ")[0]


def quick_fit(model, languages=("en", "zh"), **options):
    corpus = Corpus(TRAIN[TRAIN.lang.isin(languages)])
    return fit(model, corpus, **{"num_sweeps": 80, "num_chains": 1, **options})


def test_it_opens_with_the_findings_and_its_figures_are_the_librarys(result, page):
    text = read(page)
    assert list(text) == [
        "findings", "topics", "related", "effects", "response", "transfer", "convergence",
        "bounds", "about",
    ]  # fmt: skip
    assert "Strong transfer from English to Arabic and Chinese." in text["findings"]
    assert re.search(r"\d+ of 10 topics mean the same in English, Arabic and Ch", text["findings"])
    assert "PAC-Bayes" not in text["findings"] and "vacuous" in text["bounds"]
    assert "better than its mean in English" in text["findings"]
    for lang, name in (("ar", "Arabic"), ("zh", "Chinese")):
        test = transfer_verdict(result, LEXICON, target=lang)
        given = {"pairs": LEXICON, "documents": pd.concat([REFERENCE, TEST]), "target": lang}
        similarity = mean_similarity(alignment(result, **given))[lang]
        assert (
            f"{name} strong Similarity shows strong transfer ({similarity:.2f})."
            in text["transfer"]
        )
        assert f"differ in topic {test.cvl:.0%} of the time" in text["transfer"]
        worst = test.pairs.query("n_source >= 5 and n_target >= 5").nlargest(1, "cvl").iloc[0]
        assert f"{worst.source_word} {worst.target_word}" in text["transfer"]
        (error,) = re.findall(rf"mislabels (\d+)% of the {name}", text["transfer"])
        assert f"{name} {int(error) / 100:.2f}" in text["bounds"].partition("Measured error")[2]
        bounds = transfer(result, target=lang)[["cvl", "error_term", "bound"]].mean()
        assert " ".join([name, *map("{:.2f}".format, bounds)]) in text["bounds"]
    assert f"{retrieval(result, TEST):.0%} of test documents" in text["transfer"]
    assert not re.search("(Similarity|Retrieval|Classifier): not counted", text["transfer"])
    assert "have only their ids" in text["topics"] and "but no text" in text["about"]
    for fact in ("10 topics", "α = 0.3", "200 sweeps in each of 2 chains, seed 0", "R-hat", "η ~"):
        assert fact in paragraph(text)
    assert "Boyd-Graber, J. and Resnik, P. (2010)" in text["about"]
    assert "result = fit(model, corpus, num_sweeps=200, num_chains=2, seed=0)" in text["about"]
    assert "report(result, 'a report.html', reference=reference," in text["about"]
    assert f"analysis (seed 0) used {installed_software()}" in text["about"]
    assert "was standardised" in text["about"] and "sigma2" not in text["convergence"]
    english = TEST[TEST.lang == "en"]
    error = np.sqrt(np.mean((result.predict(english) - english.response) ** 2))
    assert f"English {len(english)} {error:.2f}" in text["response"]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (LDA(8), "Little or no transfer from English to Chinese"),
        (PLTM(8, alpha=0.3), "Strong transfer from English to Chinese"),
        (CBiLDA(8, alpha=0.3), "from English to Chinese"),
        (WordTransfer(8, LEXICON), "from English to Chinese"),
        (TreePLTM(8, LEXICON, alpha=0.3), "from English to Chinese"),
        (SoftLink(8, LEXICON, "zh", alpha=0.3, source_sweeps=50), "from Chinese to English"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_every_model_has_a_report(sections, model, expected):
    text = sections(quick_fit(model), reference=DOCUMENTS[DOCUMENTS.split != "train"])
    assert expected in text["findings"]
    assert "response" not in text
    assert ("had fixed shares" in text["about"]) == isinstance(model, WordTransfer | TreePLTM)
    assert not re.search(r"\w_\w|=True|=False", paragraph(text))
    assert "need at least two chains" in text["convergence"]
    assert "left out: the fit has no ar" in text["about"]
    assert not re.search(r"\bnan\b", " ".join(text.values()))


def test_pairs_that_were_held_back_count_as_translations(sections):
    result = quick_fit(WordTransfer(8, LEXICON), hold_back=0.5)
    for source in ("en", "zh"):
        text = sections(result, source=source)
        assert "held-back word pairs" in text["transfer"]
        assert "Translations, for reference" in text["transfer"]


def test_the_dictionary_of_soft_links_gives_no_cvl(sections):
    result = quick_fit(SoftLink(8, LEXICON, "zh", alpha=0.3, source_sweeps=50))
    text = sections(result, pairs=LEXICON)["transfer"]
    assert "transfer from Chinese" in text and "Translations, for reference" not in text


def test_a_bare_report_says_how_to_get_the_rest(sections, result):
    text = sections(result, target="zh", num_words=2, delta=0.2, chain=1 - result.best_chain)
    assert "Strong transfer from English to Chinese." in text["findings"]
    assert "Arabic" not in text["transfer"]
    assert "give unseen documents with links or labels" in text["transfer"]
    assert "agree least" not in text["transfer"]
    assert "documents as reference" in text["topics"]
    assert "as test" in text["bounds"]
    assert "as test" in text["response"]
    assert "δ = 0.2" in text["bounds"]
    assert " ".join(result.top_words(2, 1 - result.best_chain).loc[3].sum()) in text["topics"]


def test_the_topics_are_the_posteriors_with_their_names(sections, result):
    highest = int(result.coefficients().index[0])
    text = sections(result.rename({highest: HOSTILE}), target="zh", num_words=4)
    words = " ".join(result.posterior.top_words(4).loc[highest].sum())
    assert re.search(rf"{highest} {HOSTILE} \S+ \S+% {re.escape(words)}", text["topics"])
    assert f"{highest} {HOSTILE}" in text["response"] and HOSTILE in text["findings"]
    recurring = f"0.5 or more): {result.posterior.recurring.sum()} of 10"
    assert recurring in text["convergence"] and recurring.replace(")", "") in text["topics"]


def test_documents_that_are_both_reference_and_test_count_once(sections):
    result, both = quick_fit(PLTM(8, alpha=0.3)), pd.concat([REFERENCE, TEST])
    once = mean_similarity(alignment(result, documents=both)).iloc[0]
    said = sections(result, reference=both, test=TEST)["transfer"]
    assert f"mean similarity of {once:.2f}" in said and "as judged by linked documents" in said
    assert "agree least" not in said  # they would be the wrong guesses


def test_a_small_reference_is_named_as_a_cause_of_low_coherence(sections):
    result = quick_fit(PLTM(2))
    apart = [
        {"lang": lang, "link": link, "text": " ".join(words) if lang == link else "unheard"}
        for lang, words in result.corpus.vocabulary.items()
        for link in ("en", "zh")
    ]
    note = "100% of the pairs never meet in the 2 reference links"
    assert note in sections(result, reference=apart)["topics"]


def test_documents_that_the_fit_cannot_read_are_named(sections, result):
    def garbled(documents):
        return documents.assign(text=documents.text.where(documents.lang != "zh", "qqq 音乐 zzz"))

    unread = {"reference": garbled(REFERENCE), "test": garbled(TEST)}
    said = sections(result, **unread, target="zh")["transfer"]
    assert said.count("Retrieval: not counted") == 1
    assert re.findall(r"does not know \d+% of the (\w+) tokens in the reference", said)[-1] == "zh"


def test_one_language_and_no_draws(sections):
    text = sections(quick_fit(LDA(1), ["en"], num_sweeps=0), test=TEST)
    assert list(text) == ["findings", "topics", "effects", "convergence", "about"]
    assert text["topics"].count("only the last sweep") == 1
    assert "The fit has only English" in text["findings"]
    assert "Too few draws" in text["convergence"]


def test_unusable_inputs_are_explained_on_the_page(sections, result):
    unlinked = TEST.drop(columns=["link", "response"]).groupby("lang").head(3)
    text = sections(result, reference=unlinked, test=unlinked, pairs=[("xylophone", "水")])
    assert "'xylophone' is not among" in text["transfer"]
    assert "retrieval needs linked documents" in text["transfer"]
    assert "coherence needs linked documents" in text["topics"]
    assert "too few documents for a classifier" in text["bounds"]
    assert "none of the test documents has a response" in text["response"]


def test_documents_without_labels_give_no_bound(sections, result):
    text = sections(result, test=TEST.drop(columns="label"), source="zh", target="en")
    assert "no zh document has a label" in text["bounds"]
    assert "classifier" not in text["findings"]


def test_a_refusal_of_one_measure_is_a_note_but_a_bug_surfaces(sections, result, monkeypatch):
    def refuse(result):
        raise CrosstopicError("the trace is too short")

    monkeypatch.setattr(contents, "convergence", refuse)
    text = sections(result, target="ar")
    assert "the trace is too short" in text["convergence"] and "Arabic" in text["bounds"]
    monkeypatch.setattr(contents, "convergence", lambda result: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        sections(result, target="ar")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("nowhere/report.html", {}, "does not exist"),
        ("", {}, "not a plain file"),
        ("report.html", {"target": "fr"}, "no language 'fr'"),
        ("report.html", {"source": "fr"}, "no language 'fr'"),
        ("report.html", {"num_words": 0}, "num_words"),
        ("report.html", {"examples": -1}, "examples"),
        ("report.html", {"test": [{"text": "no language"}]}, "lang"),
    ],
)
def test_mistakes_are_refused_and_write_nothing(result, tmp_path, name, options, message):
    with pytest.raises(CrosstopicError, match=message):
        report(result, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("width", [1366, 390])
def test_the_page_is_offline_and_fits_the_screen(tab, page, width):
    tab.open(page, width)
    requests = {each["request"]["url"] for each in tab.reported("Network.requestWillBeSent")}
    assert {url for url in requests if not url.startswith("data:")} == {page.as_uri()}
    assert tab.reported("Runtime.exceptionThrown", "Log.entryAdded") == []
    assert not any(tab.each(".scroll", "e.scrollWidth - e.clientWidth"))
    tab.each("details", "e.open = true")
    tab.each(".opener", "e.click()")
    assert tab.each("img", "e.naturalWidth > 0") == [True] * 7
    assert tab.evaluate("document.documentElement.scrollWidth") == width
    assert tab.each("#topic-table", "e.offsetWidth <= e.parentElement.offsetWidth") == [True]
    assert all(tab.each("a", "document.querySelector(e.hash) !== null"))
    assert max(tab.each("nav a", "e.getBoundingClientRect().right")) < width
    assert not any(tab.each("main :not(.checksum)", BROKEN_WORDS))
    # A figure's smallest letters have 7.5 points, or 10 pixels at its own size.
    assert min(tab.each("img", "10 * e.width / e.naturalWidth")) > 8.5


def test_tables_and_figures_are_saved_with_text_as_text(tab, page, result, tmp_path):
    def saved(about, button):
        return tab.download(f"[aria-label='{about}'] button:nth-child({button})", tmp_path)

    tab.open(page)
    tab.type("#search", "unicode")  # which hides no row from a file
    name, content = saved("The table Topics", 2)
    rows = {row["Topic"]: row for row in csv.DictReader(io.StringIO(content.decode("utf-8-sig")))}
    assert name == "topics.csv" and len(rows) == 10 and rows["0"]["Name"] == f"'{FORMULA}"
    assert rows["3"]["Arabic"] == ", ".join(result.top_words(10).ar[3])
    assert sum(float(row["Share"]) for row in rows.values()) == pytest.approx(1)
    latex = saved("The table Topics by response", 3)[1].decode()
    assert r"0 =1+\texttt{\char34}5\%\_x" in latex and r"Topic & $\eta$ & Lower" in latex
    assert not set("<>−") & set(latex)
    copied = tab.evaluate("html(document.getElementById('topic-table'))")
    assert html.escape(HOSTILE) in copied and "<script" not in copied
    assert b"<svg" in saved("The figure Log joint", 1)[1]
    picture = imread(io.BytesIO(saved("The figure Log joint", 2)[1]))
    assert picture.shape[:2] == (1200, 1600) and picture[..., :3].min() < 0.5
    assert tab.evaluate("all('.tools').length - all('table, figure, [data-copy]').length") == 0


def test_markup_stays_text(tab, page):
    tab.open(page)
    assert tab.evaluate("[window.hacked, document.scripts.length]") == [None, 2]
    assert tab.each("h1") == [HOSTILE]
    assert HOSTILE in tab.each("#topic-table bdi")


@pytest.mark.parametrize("width", [1366, 390])
def test_search_finds_words_in_any_language(tab, page, result, width):
    tab.open(page, width)
    top = result.posterior.top_words(10)
    for word, query in [(top.zh[2][0],) * 2, (top.ar[5][0],) * 2, ("Ünïcode", "UNICODE")]:
        tab.type("#search", query)
        having = [str(topic) for topic in top.index if word in " ".join(top.loc[topic].sum())]
        listed = tab.each(TOPICS, "e.dataset.value")
        assert set(having) <= set(listed) and len(listed) < 10
        assert word in tab.each(".found")
        assert tab.each("output") == [f"{len(listed)} of 10"]
    tab.type("#search", "xylophone")
    assert tab.each("#topic-table tbody tr") == []
    tab.type("#search", " ")
    assert len(tab.each("#topic-table tbody tr")) == 10


@pytest.mark.parametrize("width", [1366, 390])
def test_headings_sort_by_number(tab, page, result, width):
    tab.open(page, width)
    by_cvl = pd.concat(transfer(result, target=lang) for lang in ("ar", "zh")).groupby("topic").cvl
    expected = [str(topic) for topic in by_cvl.mean().sort_values().index]
    for order in (expected, expected[::-1]):
        tab.click("#topic-table thead th:last-child button")
        assert tab.each(TOPICS, "e.dataset.value") == order
    tab.click("#topic-table thead th:first-child button")
    assert tab.each(TOPICS, "e.dataset.value") == list("0123456789")


def test_arabic_reads_right_to_left(tab, page):
    tab.open(page)
    for lang, sign in (("ar", -1), ("zh", 1)):
        words = f"#topic-0 [lang={lang}] bdi"
        first, second, *_ = tab.each(words, "e.getBoundingClientRect().x")
        assert np.sign(second - first) == sign


def test_chinese_is_drawn_in_a_font_that_has_it(tab, page):
    listing = shutil.which("fc-list") and subprocess.check_output(["fc-list", ":lang=zh", "family"])
    if not listing:
        pytest.skip("no Chinese font is installed")
    tab.open(page)
    (font,) = tab.fonts("#topic-table [lang=zh] bdi")
    assert font in listing.decode()


def test_two_threads_leave_warnings_and_matplotlib_as_they_were(result, tmp_path, monkeypatch):
    def state():
        return list(warnings.filters), warnings._showwarnmsg_impl, repr(dict(matplotlib.rcParams))

    def meet():
        """Wait for the other thread, if it can get here, so that the first in is the first out."""
        with suppress(threading.BrokenBarrierError):
            time.sleep(0.02 * barrier.wait(0.2))
        barrier.reset()

    def measure(_):
        meet()
        warn(f"note of {threading.current_thread().name}", stacklevel=1)
        raise CrosstopicError("none")

    def figures(found, top_pairs):
        return {"trace": embed_figure(lambda ax: meet())}

    def write(name):
        threading.current_thread().name = name
        return report(result, tmp_path / name, target="zh").read_text("utf-8")

    barrier = threading.Barrier(2)
    monkeypatch.setattr(contents, "convergence", measure)
    monkeypatch.setattr(reporting, "_figures", figures)
    with futures.ThreadPoolExecutor(2) as pool:
        pool.submit(write, "first").result()  # since libraries add filters when they are imported
        before = state()
        pages = list(pool.map(write, "ab"))
    assert state() == before
    assert [set(re.findall(r"Note of (\w+)", page)) for page in pages] == [{"a"}, {"b"}]


def test_the_methods_name_learned_priors_the_formula_and_clusters(sections):
    documents = TRAIN[TRAIN.lang == "en"].reset_index(drop=True)
    documents = documents.assign(speaker=documents.index // 6, party=documents.index // 6 % 2)
    corpus = Corpus(documents, extra_stop_words=[f"word{n}" for n in "abcdefg"], min_df=2)
    with pytest.warns(CrosstopicWarning, match="settle"):
        result = fit(LDA(4), corpus, num_sweeps=40, num_chains=2, until="settled")
    text, means, last = sections(result, formula="party"), result.parameters(), result.parameters(1)
    for fact in ("“wordg”", "at least 2 documents", "formula “party”", "had not been met", "LDA"):
        assert fact in paragraph(text)
    assert "until settled" not in text["about"] and "Hopkins, D. J. and King" in text["about"]
    assert "fixed parameters" not in text["about"]
    assert "β ~ LogNormal(loc -3, scale 2) and α ~ LogNormal(loc -1, scale 2)" in text["about"]
    assert f"means were β = {means['beta']:.3g}; α = {means['alpha']:.3g} per" in text["about"]
    assert "clustered by speaker" in text["about"] and "of one speaker" in text["effects"]
    assert f"last draws were β = {last['beta']:.3g};" in sections(result, chain=1)["about"]


@pytest.mark.parametrize(("target", "section"), [("response", "response"), ("label", "labels")])
def test_a_report_of_one_chain_predicts_by_that_chain(sections, target, section):
    result = quick_fit(MLSLDA(4, target=target), ["en"], num_sweeps=5, num_chains=2)
    english, rows = TEST[TEST.lang == "en"], []
    english = english.assign(text=english.text.str[:40])  # so little that the chains differ
    for chain in (None, 0, 1):
        predicted = result.predict(english, chain=chain)
        if target == "label":
            figure = f"{np.mean(predicted == english.label):.2f}"
        else:
            figure = f"{np.sqrt(np.mean((predicted - english.response) ** 2)):.2f}"
        rows.append(f"English {len(english)} {figure}")
        assert rows[-1] in sections(result, test=english, chain=chain)[section]
    assert len(set(rows)) > 1
