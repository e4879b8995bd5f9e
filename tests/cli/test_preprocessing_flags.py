from pathlib import Path

from command_line import succeed

from crosstopic.inference import load


def test_cleaning_options_reach_the_fit_and_its_summary(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("en.csv").write_text("id,text\n1,<x>Mr Smith said New York &amp; hello today\n")
    Path("more.txt").write_text("hello")
    Path("phrases.txt").write_text("new york")
    stop = "--extra-stop-words said,mr --extra-stop-words en=more.txt"
    text = f"{stop} --phrase-list phrases.txt --markup strip"
    succeed(f"fit en.csv --out run --model lda --sweeps 0 {text}")
    result = load("run")
    assert result.corpus.vocabulary["en"] == ("new_york", "smith", "today")
    for part in ("markup strip", "(said mr hello)", "phrases given (1)", "1 tag, 1 entity"):
        assert part in str(result.summary())
