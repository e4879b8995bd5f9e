"""List the public names, signatures and command-line arguments of the installed version.

With version 0.1.0 (commit 23ae9c1) on the path, ``python interface.py`` printed
``tests/release.txt``. Never write that file with a later version.
"""

import argparse
import dataclasses
import importlib
import inspect
from pathlib import Path

from crosstopic.cli.app import build_parser
from crosstopic.inference import load

SAVED_FIT = Path(__file__).parents[1] / "inference" / "storage" / "saved" / "release" / "pltm.fit"
MODULES = [
    "corpus",
    "models",
    "inference",
    "inference.pyro",
    "analysis",
    "analysis.experiments",
    "cli",
]
# Their constructors take private types.
_MADE_BY_US = ("Fit", "Lexicon")
_SPECIAL = ("__add__", "__call__", "__getitem__", "__iter__", "__len__")


def module_lines(module_name):
    """Yield ``name(signature)`` for what can be called, and ``Class.name`` for attributes."""
    module = importlib.import_module(f"crosstopic.{module_name}")
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.isclass(value) and issubclass(value, Exception):
            builtin = next(base for base in value.__mro__ if base.__module__ == "builtins")
            yield f"{name} is a {builtin.__name__}"
            continue
        yield name + signature_of(value) if callable(value) and name not in _MADE_BY_US else name
        if inspect.isclass(value):
            for member in sorted(_members(value)):
                found = getattr(value, member, None)
                is_method = inspect.isroutine(found) and callable(found)
                yield f"{name}.{member}{signature_of(found) if is_method else ''}"


def command_lines():
    """Yield ``command flag``, with how many values it takes and which it allows."""
    parser = build_parser()
    (commands,) = (each for each in parser._actions if isinstance(each, argparse._SubParsersAction))
    for command, own in {"crosstopic": parser, **commands.choices}.items():
        for position, action in enumerate(own._get_positional_actions()):
            if action is not commands:
                yield from _argument_lines(f"{command} argument {position + 1}", action)
        for action in own._get_optional_actions()[1:]:  # after --help
            for flag in action.option_strings:
                yield from _argument_lines(f"{command} {flag}", action)


def signature_of(function):
    """Return a signature without its annotations, as Python source."""
    parameters = [
        each.replace(annotation=each.empty, default=_default(each.default))
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(parameters)).replace("<factory>", "...")


class _Source(str):
    __repr__ = str.__str__


def _default(value):
    """Write a model as the call that makes it, so that it may gain fields."""
    if not dataclasses.is_dataclass(value):
        return value
    fields = [(each, getattr(value, each.name)) for each in dataclasses.fields(value)]
    given = ", ".join(f"{each.name}={own!r}" for each, own in fields if own != each.default)
    return _Source(f"{type(value).__name__}({given})")


def _members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("crosstopic.")]
    names = {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}
    result = load(SAVED_FIT)
    for instance in (result, result.corpus):
        if type(instance) is kind:
            names.update(vars(instance))
    return {name for name in names if not name.startswith("_") or name in _SPECIAL}


def _argument_lines(name, action):
    arity = {None: " VALUE", 0: "", "+": " VALUE...", "*": " [VALUE...]"}[action.nargs]
    repeatable = isinstance(action, argparse._AppendAction)
    required = action.required and action.option_strings
    yield f"{name}{arity}{' (repeatable)' * repeatable}{' (required)' if required else ''}"
    yield from (f"{name} = {choice}" for choice in action.choices or ())


if __name__ == "__main__":
    print("# The interface of version 0.1.0, as tests/support/interface.py lists it.")
    for module_name in MODULES:
        print(f"\n[{module_name}]", *module_lines(module_name), sep="\n")
    print("\n[command line]", *command_lines(), sep="\n")
