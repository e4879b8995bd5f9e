"""The flags of `fit`'s options, made from their declarations in ``inference/options.py``."""

from dataclasses import Field, fields
from typing import Any

from crosstopic.cli.arguments import values as v
from crosstopic.inference.internal import STARTS, Options, ProcessOptions

# The commands set these from other flags, or only Python can give them.
_WITHOUT_FLAG = ("checkpoint", "executor", "keep", "monitors", "progress")
_BY_TYPE: dict[Any, v.Kind] = {bool: v.ON_OR_OFF, float: v.kind(float, "X"), str: v.NAME}
_OWN_KINDS = {
    "init": v.kind(lambda text: text if text in STARTS else v.path(text), "START"),
    "moves": v.kind(lambda text: text.split(",") if "," in text else text, "NAMES"),
    "hold_back": v.SHARE,
}


def _flag_of(option: Field[Any]) -> str:
    return "--" + option.name.removeprefix("num_").replace("_", "-")


def _kind_of(option: Field[Any]) -> v.Kind:
    if "choices" in option.metadata:
        return {"choices": [each for each in option.metadata["choices"] if each is not None]}
    if "least" in option.metadata:
        return v.whole(option.metadata["least"])
    return _OWN_KINDS.get(option.name) or _BY_TYPE[option.type]


OPTIONS = {_flag_of(each): each for each in fields(Options) if each.name not in _WITHOUT_FLAG}
"""The declared options by flag."""

PROCESS = tuple(flag for flag in map(_flag_of, fields(ProcessOptions)) if flag in OPTIONS)
DRAWS = tuple(flag for flag in OPTIONS if flag not in PROCESS)
"""The flags that decide what a fit holds."""


def flags(*names: str, default: str | None = None) -> v.Group:
    """Return some of the flags. ``default`` is for the help, where a command has its own."""
    group = {}
    for flag in names:
        option = OPTIONS[flag]
        shown = default or option.default
        ending = "" if shown is None else f" The default is {shown}."
        group[flag] = _kind_of(option), option.metadata["meaning"].replace("%", "%%") + ending
    return group
