"""Run the command line in this process, or in one of its own."""

import contextlib
import inspect
import io
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from crosstopic.cli import main
from crosstopic.cli.signatures import is_result
from crosstopic.corpus.internal import is_saved_fit


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=_refuse)


def call(command, *more):
    """Run a command's words, and then ``more`` arguments that may hold spaces."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([*command.split(), *map(str, more)])
    return Outcome(status, out.getvalue(), err.getvalue())


def succeed(command, *more):
    outcome = call(command, *more)
    assert outcome.status == 0, outcome.err
    # Whatever a command writes, --overwrite must know for ours. A sheet of codes is never replaced.
    for flag, value in itertools.pairwise([*command.split(), *more]):
        if flag == "--out" and Path(value).is_file() and Path(value).suffix != ".xlsx":
            assert is_saved_fit(Path(value)) or is_result(Path(value)), value
    return outcome


def mistake(command, *more):
    """Return the one line that a mistake gets."""
    status, out, err = call(command, *more)
    lines = [line for line in err.splitlines() if line.startswith("crosstopic: error: ")]
    assert (status, out, len(lines)) == (2, "", 1), err
    assert all(line.startswith("crosstopic: ") for line in err.splitlines())
    return lines[0]


def start(command, environment=(), entry=("-m", "crosstopic.cli")):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    arguments = [sys.executable, *entry, *command.split()]
    return subprocess.Popen(arguments, env=os.environ | dict(environment), **pipes)


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


class Called(Exception):
    pass


def arguments_of(monkeypatch, module, name, command):
    """Return what a command hands to a library function, without the cost of running it."""
    signature = inspect.signature(getattr(module, name))

    def record(*arguments, **options):
        bound = signature.bind(*arguments, **options).arguments
        raise Called(bound | bound.get("options", {}))

    record.__signature__ = signature
    monkeypatch.setattr(module, name, record)
    with pytest.raises(Called) as caught:
        succeed(command)
    return caught.value.args[0]
