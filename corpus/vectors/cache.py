"""Embedded words on disk: one SQLite file for each revision, which processes may share.

DiskCache would leave the checksums and the handling of damage to us, writes four times as slowly,
and unpickles what it finds in a folder that others may write to.
"""

import os
import sqlite3
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

import platformdirs

from crosstopic.corpus.errors import warn

_WAIT_SECONDS = 60
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")
_TABLE = "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB, checksum INTEGER)"


def cache_folder() -> Path:
    """Return ``$CROSSTOPIC_CACHE``, or else the user's usual place for caches."""
    return Path(os.environ.get("CROSSTOPIC_CACHE") or platformdirs.user_cache_path("crosstopic"))


class Cache:
    """Bytes by text key. It only saves time, so a failure is a warning and damage is a miss."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._usable = True

    def read(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Return the values of those keys that the cache holds whole."""
        found = {}

        def select(database: sqlite3.Connection) -> None:
            query = "SELECT CAST(value AS BLOB), checksum FROM entries WHERE key = ?"
            database.execute("BEGIN")
            for key in keys:
                for value, checksum in database.execute(query, (_raw(key),)):
                    if value is not None and checksum == _checksum(key, value):
                        found[key] = value

        self._transact(select)
        return found

    def write(self, entries: Mapping[str, bytes]) -> None:
        """Store all of some entries or none of them."""
        rows = [(_raw(key), value, _checksum(key, value)) for key, value in entries.items()]

        def replace(database: sqlite3.Connection) -> None:
            database.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)

        self._transact(replace)

    def _transact(self, work: Callable[[sqlite3.Connection], None]) -> None:
        if not self._usable:
            return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=_WAIT_SECONDS)) as database, database:
                database.execute(_TABLE)
                work(database)
        except (OSError, UnicodeError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorname", "").startswith(_DAMAGED):
                with suppress(OSError):
                    self.path.unlink()
                outcome = "is damaged, and is started afresh"
            else:
                self._usable = False
                outcome = "cannot be used; set CROSSTOPIC_CACHE to a folder that can be written to"
            message = f"{self.path}: the cache of embedded words ({error}) {outcome}"
            warn(message)


def _raw(key: str) -> bytes:
    return key.encode(errors="surrogatepass")


def _checksum(key: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(_raw(key)))
