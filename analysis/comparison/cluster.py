"""Connect to a Dask scheduler."""

from typing import Any

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import warn


def connect(address: str, *, timeout: float = 5.0) -> Any:
    """Return a Dask client, to pass as ``executor`` to `fit`, `compare` or an experiment.

    Use it in a ``with`` block, which closes the connection. The workers need the same release of
    crosstopic, and no shared files.

    Parameters
    ----------
    address
        The scheduler's, such as ``"tcp://127.0.0.1:8786"``.
    timeout
        How many seconds to wait for it.
    """
    try:
        from distributed import Client
        from distributed.comm import resolve_address
    except ImportError:
        raise CrosstopicError(
            "a Dask scheduler needs the dask extra: pip install 'crosstopic[dask]'"
        ) from None
    # Without an address, Dask would start a cluster of its own.
    if not isinstance(address, str) or not address.strip():
        raise CrosstopicError(f"a scheduler's address looks like tcp://HOST:PORT, not {address!r}")
    if not timeout > 0:
        raise CrosstopicError(f"timeout must be a positive number of seconds, not {timeout!r}")
    try:
        resolve_address(address.strip())  # a client that fails to start leaves a thread behind
        client = Client(address.strip(), timeout=timeout, set_as_default=False)
    except OSError as error:
        raise CrosstopicError(
            f"{address}: no Dask scheduler answered within {timeout:g} s; check the address, and "
            "that `dask scheduler` runs there"
        ) from error
    except (ValueError, TypeError) as error:
        raise CrosstopicError(
            f"{address}: a scheduler's address looks like tcp://HOST:PORT ({error})"
        ) from error
    if not client.nthreads():
        message = f"{address}: the scheduler has no worker yet, and work will wait for one"
        warn(message, stacklevel=2)
    return client
