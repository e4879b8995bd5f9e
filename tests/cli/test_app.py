import argparse
import contextlib
import os
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from command_line import call, mistake, start, succeed

from crosstopic.analysis.exports.text import as_json
from crosstopic.cli import main
from crosstopic.cli.app import COMMANDS, build_parser
from crosstopic.cli.arguments.groups import MODELS
from crosstopic.cli.commands import topics
from crosstopic.cli.options import given, name_of
from crosstopic.corpus.internal import ReadOptions, TextOptions
from crosstopic.inference.internal import Options
from crosstopic.models.catalogue import ZOO

DOCS = Path(__file__).parents[2] / "docs"
ONLY_IN_PYTHON = {"checkpoint", "executor", "keep", "monitors", "progress", "tokenizer"}


def options_of(command):
    (commands,) = (
        each for each in build_parser()._actions if isinstance(each, argparse._SubParsersAction)
    )
    actions = commands.choices[command]._actions
    return {flag for each in actions for flag in each.option_strings} - {"-h", "--help"}


def test_help_and_a_misspelt_option_import_nothing_heavy():
    script = (
        "import sys; from crosstopic.cli import main\n"
        f"assert all(main([name, '--help']) == 0 for name in {list(COMMANDS)})\n"
        "assert (main([]), main(['--version']), main(['fit', '--topics', 'x'])) == (0, 0, 2)\n"
        "assert not {'jax', 'numba', 'numpy', 'pandas'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^crosstopic \d+\.\d+", done.stdout, re.MULTILINE)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_lists_each_commands_options(command):
    """A command's options stand in its own tables, or in a shared group that it links to."""
    parts = re.split(r"^#+ (.*)\n", (DOCS / "cli.md").read_text("utf-8"), flags=re.MULTILINE)
    sections = {
        title.strip("`").lower().replace(" ", "-"): text
        for title, text in zip(parts[1::2], parts[2::2], strict=True)
    }
    own = sections[command]
    shared = "".join(re.findall(r"^Also: (.*?)\n\n", own, re.MULTILINE | re.DOTALL))
    text = own + "".join(sections[name] for name in re.findall(r"\(#([\w-]+)\)", shared))
    cells = " ".join(re.findall(r"^\| (`--.*?) \|", text, re.MULTILINE))
    assert {"--quiet", *re.findall(r"--[\w-]+", cells)} == options_of(command)


@pytest.mark.parametrize("page", ["cli.md", "mallet.md"])
def test_the_manuals_commands_parse(page):
    text = (DOCS / page).read_text("utf-8").replace("\\\n", "")
    lines = re.findall(r"^crosstopic ([^#|>\n]*)", text, re.MULTILINE)
    assert len(lines) > 3
    for line in lines:
        assert build_parser().parse_args(line.split()).command in COMMANDS


def test_an_unknown_command_lists_the_known_ones():
    assert "topics" in mistake("train")


def test_every_model_of_the_zoo_can_be_named():
    assert tuple(ZOO) == MODELS


def test_each_declared_option_has_a_flag_that_reaches_the_library():
    declared = {each.name for kind in (ReadOptions, TextOptions, Options) for each in fields(kind)}
    args = argparse.Namespace(**{name_of(flag): 1 for flag in options_of("fit")})
    assert declared - set(given(args, *options_of("fit"))) == ONLY_IN_PYTHON


def test_json_has_no_nan():
    assert (
        as_json({"a": [float("nan"), float("inf"), 1.5]}, indent=None) == '{"a": [null, null, 1.5]}'
    )


def test_a_fault_of_ours_keeps_its_traceback_and_ctrl_c_has_none(monkeypatch):
    def fail(_):
        raise failure

    monkeypatch.setattr(topics, "run", fail)
    failure = KeyboardInterrupt()
    assert call("topics run") == (130, "", "crosstopic: interrupted\n")
    failure = ValueError("ours")
    with pytest.raises(ValueError, match="ours"):
        call("topics run")


def test_text_is_unchanged_in_an_ascii_locale(here):
    (here / "de.jsonl").write_text('{"tokens": ["Straße", "中国", "Straße"]}', "utf-8")
    script = (
        "from crosstopic.cli import main\n"
        "main('fit de.jsonl --model lda --topics 1 --chains 1 --sweeps 0 --out out'.split())\n"
        "main('topics out'.split())\n"
        "main('export out --format mallet-keys --out keys'.split())\n"
    )
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with start("", ascii_only, entry=["-c", script]) as process:
        out, err = process.communicate()
    assert out.decode().split()[-2:] == ["Straße", "中国"], err
    assert "Straße 中国" in (here / "keys").read_text("utf-8")
    assert "Straße" in succeed("topics out --json").out


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX pipes")
def test_a_closed_pipe_ends_quietly(here, capsys):
    reading, writing = os.pipe()
    os.close(reading)
    # Closing the stream flushes it again, as Python does at exit.
    with os.fdopen(writing, "w") as pipe, contextlib.redirect_stdout(pipe):
        assert main(["export", "run", "--format", "mallet-state"]) == 141
    assert capsys.readouterr().err == ""
