"""The steps that made a fit and its report, as commands and scripts that can be run again."""

import ast
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from crosstopic import corpus, inference, models
from crosstopic.corpus.internal import Input
from crosstopic.inference.internal import Step

_MODULES = {
    "pathlib": ["Path"],
    "numpyro": ["distributions"],
    "crosstopic.analysis": ["report"],
    **{layer.__name__: layer.__all__ for layer in (corpus, inference, models)},
}
_KNOWN = {"float", "result", *(name for names in _MODULES.values() for name in names)}


class Block(NamedTuple):
    """Commands for a shell, or a script in Python."""

    code: str
    is_command: bool


class Recipe(NamedTuple):
    """What to run, on which files, and the variables that the user must set first."""

    blocks: list[Block]
    inputs: list[Input]
    own_objects: list[str]


def recipe(steps: Iterable[Step]) -> Recipe:
    """Join steps of one kind that follow each other."""
    steps, blocks, own = list(steps), [], []
    for is_command, run in groupby(steps, lambda step: step.is_command):
        code = "\n".join(step.code for step in run)
        if not is_command:
            names = list(_unset_names(code))
            own += [name for name in names if name not in _KNOWN]
            code = "\n".join([*_imports(names), "", code]).lstrip()
        blocks.append(Block(code, is_command))
    inputs = dict.fromkeys(each for step in steps for each in step.inputs)
    return Recipe(blocks, list(inputs), list(dict.fromkeys(own)))


def _unset_names(code: str) -> Iterator[str]:
    """Yield the names that a script reads before it has set them. The script is never run."""
    try:
        statements = ast.parse(code).body
    except SyntaxError:  # a file may hold anything
        return
    assigned: set[str] = set()
    for statement in statements:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        read = (name.id for name in names if isinstance(name.ctx, ast.Load))
        yield from (name for name in read if name not in assigned)
        assigned |= {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _imports(names: list[str]) -> Iterator[str]:
    for module, offered in _MODULES.items():
        if used := sorted(set(names).intersection(offered)):
            yield f"from {module} import {', '.join(used)}"
