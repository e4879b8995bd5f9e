"""The parser, and what every command does on a mistake, on Ctrl-C and on a closed pipe."""

import argparse
import functools
import gc
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NoReturn

from crosstopic.cli.arguments.commands import COMMANDS
from crosstopic.cli.arguments.groups import Group
from crosstopic.cli.console import say, use_utf8
from crosstopic.cli.signals import Terminated, signals_raised
from crosstopic.corpus import CrosstopicError

MISTAKE, INTERRUPTED, PIPE_CLOSED = 2, 130, 141
_REVISIONS = ("rename", "related", "merge", "update", "add-columns")  # whose modules share a folder
_EXCLUSIVE = ({"--overwrite", "--resume"}, {"--workers", "--scheduler"})


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when an option is added.
        super().__init__(allow_abbrev=False, **options)
        for name in (None, "store"):
            self.register("action", name, _Once)

    def error(self, message: str) -> NoReturn:
        raise CrosstopicError(f"{message} (see {self.prog} --help)")


class _Once(argparse.Action):
    """Stores a value, and says so if that drops an earlier one."""

    def __call__(self, _: Any, args: Any, value: Any, flag: str | None = None) -> None:
        if flag and getattr(args, self.dest) not in (self.default, value):
            say(f"warning: {flag} is given more than once, and only the last counts")
        setattr(args, self.dest, value)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"crosstopic {version('crosstopic')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of all commands."""
    parser = _Parser(
        prog="crosstopic",
        description="Multilingual topic models, and an analysis of what crosses between languages.",
        epilog="Start with `crosstopic demo`. Each command has its own --help.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    for name, (about, groups) in COMMANDS.items():
        command = commands.add_parser(name, help=about.partition("\n")[0], description=about)
        for heading, group in groups.items():
            _add_group(command.add_argument_group(heading) if heading else command, group)
        command.add_argument("--quiet", action="store_true", help="show no progress")
    return parser


def _add_group(parser: Any, group: Group) -> None:
    owners: dict[str, Any] = {}
    for flags in _EXCLUSIVE:
        if flags <= group.keys():
            owners |= dict.fromkeys(flags, parser.add_mutually_exclusive_group())
    for flag, (kind, about) in group.items():
        owners.get(flag, parser).add_argument(flag, help=about, **kind)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, by default that of ``sys.argv``, and return its exit status."""
    use_utf8()
    try:
        with warnings.catch_warnings(), signals_raised():
            say_once = functools.cache(say)
            warnings.showwarning = lambda message, *_, **__: say_once(f"warning: {message}")
            _run(argv)
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        say(str(interrupt) or "interrupted")
        return interrupt.status if isinstance(interrupt, Terminated) else INTERRUPTED
    except BrokenPipeError:
        _drop_output()
        return PIPE_CLOSED
    except (ValueError, OSError, MemoryError) as error:
        say(f"error: {_explained(error)}")
        return MISTAKE
    return 0


def _run(argv: Sequence[str] | None) -> None:
    parser = build_parser()
    try:
        args, unknown = parser.parse_known_args(argv)
    except SystemExit:  # after --help or --version
        return
    if unknown:
        command = f"crosstopic {args.command or ''}".strip()
        raise CrosstopicError(f"unrecognized arguments: {' '.join(unknown)} (see {command} --help)")
    if args.command is None:
        parser.print_help()
    else:
        module = "revisions." * (args.command in _REVISIONS) + args.command.replace("-", "_")
        args.words_given = list(sys.argv[1:] if argv is None else argv)[1:]
        with ExitStack() as args.claims:  # the files that `claim` holds until the command ends
            run = _imported(f"crosstopic.cli.commands.{module}").run
            with _imported("crosstopic.cli.record").recorded(args):
                run(args)


def _imported(name: str) -> Any:
    """Import a command. The libraries make many objects, which are not worth collecting."""
    if "jax" in sys.modules or not gc.isenabled():  # then this is part of a larger program
        return importlib.import_module(name)
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def _explained(error: Exception) -> str:
    """Describe a mistake or a lack of resources. A fault of ours keeps its traceback."""
    if isinstance(error, CrosstopicError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory; try fewer documents, topics or chains"
    if not isinstance(error, OSError):
        raise error
    try:
        sys.stdout.flush()
    except OSError:
        _drop_output()
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}" if error.filename else cause


def _drop_output() -> None:
    """Keep Python from failing again when it flushes standard output at exit."""
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
