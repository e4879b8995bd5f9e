"""Every name, signature and flag of the release keeps working. ``release.txt`` lists them."""

import ast
import re
from pathlib import Path

import interface
import pytest

_PARTS = re.split(
    r"^\[(.*)\]$", (Path(__file__).parent / "release.txt").read_text("utf-8"), flags=re.M
)
RELEASED = {
    name: text.strip().splitlines() for name, text in zip(_PARTS[1::2], _PARTS[2::2], strict=True)
}


def parameters(signature):
    """Return the positional names, each name's default or None, and which stars there are."""
    arguments = ast.parse(f"def f{signature}: pass").body[0].args
    positional = [each.arg for each in arguments.posonlyargs + arguments.args]
    names = positional + [each.arg for each in arguments.kwonlyargs]
    unset = [None] * (len(positional) - len(arguments.defaults))
    defaults = [
        each and ast.unparse(each) for each in unset + arguments.defaults + arguments.kw_defaults
    ]
    stars = {star for star in ("vararg", "kwarg") if getattr(arguments, star)}
    return positional, dict(zip(names, defaults, strict=True)), stars


def accepts_every_call(new, old):
    """Tell whether each call of the old signature means the same under the new one."""
    old_order, old_defaults, old_stars = parameters(old)
    order, defaults, stars = parameters(new)
    return (
        order[: len(old_order)] == old_order
        and old_defaults.keys() <= defaults.keys()
        and all(value in (None, defaults[name]) for name, value in old_defaults.items())
        and all(defaults[name] is not None for name in defaults.keys() - old_defaults.keys())
        and old_stars <= stars
    )


def signatures(lines):
    return {name: bracket + rest for name, bracket, rest in (line.partition("(") for line in lines)}


@pytest.mark.parametrize("module", interface.MODULES)
def test_every_released_name_takes_the_released_calls(module):
    if "pyro" in module:
        pytest.importorskip("pyro")
    released, current = signatures(RELEASED[module]), signatures(interface.module_lines(module))
    assert [name for name in released if name not in current] == []
    changed = [
        f"{name}{old} became {name}{current[name]}"
        for name, old in released.items()
        if old != current[name]
        and not (old and current[name] and accepts_every_call(current[name], old))
    ]
    assert changed == []


def test_every_released_command_takes_the_released_arguments():
    current = set(interface.command_lines())
    assert [line for line in RELEASED["command line"] if line not in current] == []


@pytest.mark.parametrize(
    ("new", "accepted"),
    [
        ("(a, b=1, new=0, *, c=2, newer=None, **more)", True),
        ("(a=0, b=1, c=2, **more)", True),
        ("(a, b=1, **more)", False),
        ("(a, b=1, *, c=2)", False),
        ("(a, *, b=1, c=2, **more)", False),
        ("(a, new=0, b=1, *, c=2, **more)", False),
        ("(a, b=1, *, c=3, **more)", False),
        ("(a, b, *, c=2, **more)", False),
        ("(a, b=1, *, c=2, new, **more)", False),
    ],
)
def test_arguments_may_only_be_added(new, accepted):
    assert accepts_every_call(new, "(a, b=1, *, c=2, **more)") == accepted
