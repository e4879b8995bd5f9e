"""XQuAD: real text in the six languages of the paper, downloaded from its makers."""

import hashlib
import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from crosstopic.corpus.documents.frame import as_documents
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import StrPath
from crosstopic.corpus.languages import PAPER_LANGUAGES, choose_languages
from crosstopic.corpus.outputs import BusyError, replacing

_COMMIT = "7d30520c717524000f0d9d2f9c10a069acd9d285"
_URL = f"https://raw.githubusercontent.com/google-deepmind/xquad/{_COMMIT}"
_SHA256 = {
    "ar": "abdabd7afed5c635d99cca0f3f0d0c9d9ed0bc77451e963c2e4e0638c29e486d",
    "de": "990b5d746746ed65ed4702ea5f35f99ffa4e2f1c390c07d003642acd937916f9",
    "en": "e4c57d1c9143aaa1c5d265ba5987a65f4e69528d2a98f29d6e75019b10344f29",
    "es": "dcbae93ec3a9f4b9e78fd834a171d6f96c1a875e10e15b7530b7e4ef4971e37e",
    "ru": "208d5b1aa154c52b1b5c5eda16281e455e8fd198cdb9af3f469f0d6037d973bf",
    "zh": "691d0b3359bc6b8faa8de931dfdfe21d50a65861ae348e32a0d1a0190b0c8835",
}
_MAX_BYTES = 4 * 2**20  # Twice the largest file.


def load_xquad(
    languages: Iterable[str] = PAPER_LANGUAGES,
    *,
    cache: StrPath | None = None,
    url: str = _URL,
    timeout: float = 10.0,
) -> pd.DataFrame:
    """Return XQuAD's 240 Wikipedia paragraphs and their professional translations.

    Each language's file (under 2 MB) is downloaded once, from a pinned commit, and its SHA-256
    is checked on every use. XQuAD is by Artetxe, Ruder and Yogatama (2020), under CC BY-SA 4.0.

    Parameters
    ----------
    languages
        Any of ``en``, ``ar``, ``de``, ``es``, ``ru`` and ``zh``.
    cache
        The folder for the files. By default, ``crosstopic/xquad`` in ``$XDG_CACHE_HOME`` or
        ``~/.cache``.
    url
        The address of a folder that holds the ``xquad.<lang>.json`` files, for a mirror.
    timeout
        Seconds to wait for a silent server. One file may take thirty times as long in all.

    Returns
    -------
    DataFrame
        ``id``, ``lang``, ``text``, ``link`` and ``label`` (the article's title).
    """
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "crosstopic", "xquad")
    folder = (default if cache is None else Path(cache)).expanduser()
    rows = []
    for lang in choose_languages(languages, "XQuAD"):
        for article in json.loads(_fetch(lang, folder, url, timeout))["data"]:
            for number, paragraph in enumerate(article["paragraphs"]):
                key = f"{article['title']}#{number}"
                text = paragraph["context"].replace("\ufeff", "").strip()
                rows.append(
                    {"id": key, "lang": lang, "text": text, "link": key, "label": article["title"]}
                )
    return as_documents(rows)


def _fetch(lang: str, folder: Path, url: str, timeout: float) -> bytes:
    path = folder / f"xquad.{lang}.json"
    try:
        if path.is_file() and _is_intact(data := path.read_bytes(), lang):
            return data
        folder.mkdir(parents=True, exist_ok=True)
        source = f"{url.rstrip('/')}/{path.name}"
        data = _download(source, timeout, folder)
        if not _is_intact(data, lang):
            raise CrosstopicError(f"{source} is not the published file: its checksum differs")
        with suppress(BusyError), replacing(path) as file:  # or another process keeps it
            file.write(data)
    except OSError as error:
        raise CrosstopicError(
            f"cannot keep XQuAD in {folder}: {error.strerror or error}; choose another with cache="
        ) from error
    return data


def _is_intact(data: bytes, lang: str) -> bool:
    return hashlib.sha256(data).hexdigest() == _SHA256[lang]


def _download(source: str, timeout: float, folder: Path) -> bytes:
    import http.client
    import urllib.request

    data, deadline = bytearray(), time.monotonic() + 30 * timeout
    try:
        with urllib.request.urlopen(source, timeout=timeout) as response:
            while len(data) <= _MAX_BYTES and (chunk := response.read1(2**16)):
                data += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = " ".join(str(getattr(error, "reason", error)).split())
        raise CrosstopicError(
            f"cannot download {source}: {cause}; try again, or put that file in {folder}"
        ) from error
    return bytes(data)
