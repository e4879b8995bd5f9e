"""The two primitives that blocks need, so that one program body runs in more than one framework.

Blocks hand their distributions to the active backend. Those distributions only hold their arguments
until they are sampled or scored, so another framework can swap each for a twin of its own.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

import numpyro


class Backend:
    """NumPyro's primitives. Another framework overrides both."""

    def sample(self, name: str, distribution: Any, obs: Any = None) -> Any:
        """Declare a sample site and return its value."""
        return numpyro.sample(name, distribution, obs=obs)

    def plate(self, name: str, size: int) -> AbstractContextManager[Any]:
        """Declare conditionally independent draws. Blocks may enter one plate several times."""
        plate: AbstractContextManager[Any] = numpyro.plate(name, size)
        return plate


_ACTIVE: ContextVar[Backend | None] = ContextVar("crosstopic_backend", default=None)


@contextmanager
def using(backend: Backend) -> Iterator[None]:
    """Run the blocks on another backend, in this thread."""
    previous = _ACTIVE.set(backend)
    try:
        yield
    finally:
        _ACTIVE.reset(previous)


def sample(
    name: str, distribution: Any, *, plate: tuple[str, int] | None = None, obs: Any = None
) -> Any:
    """Declare a sample site on the active backend, inside a plate (name, size) if one is given."""
    backend = _ACTIVE.get() or Backend()
    if plate is None:
        return backend.sample(name, distribution, obs)
    with backend.plate(*plate):
        return backend.sample(name, distribution, obs)
