"""What a pretrained model's files say of it without a network: its revision and its languages."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from crosstopic.corpus.languages import normalize_language

DIGEST_LENGTH = 16
_NORWEGIAN = {"no", "nb", "nn"}


def downloaded_commit(name: str) -> str | None:
    """Return the hub's commit of the copy of a model that is on this machine, if one is."""
    file = _downloaded(name, "modules.json") or _downloaded(name, "config.json")
    return None if file is None else file.parent.name


def digest_of_folder(folder: str) -> str:
    """Digest the files of a model, which training changes."""
    digest = hashlib.sha256()
    for path in sorted(Path(folder).rglob("*")):
        if path.is_file() and not any(each[0] == "." for each in path.relative_to(folder).parts):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:DIGEST_LENGTH]


def card_languages(name: str, commit: str | None) -> list[str]:
    """Return the languages that a model's card lists, or none if it does not say."""
    card = (
        Path(name, "README.md") if Path(name).is_dir() else _downloaded(name, "README.md", commit)
    )
    if card is None:
        return []
    codes = set()
    with suppress(ImportError):
        from huggingface_hub import metadata_load
        from yaml import YAMLError

        with suppress(OSError, ValueError, YAMLError):
            about = metadata_load(card) or {}
            for listed in (about.get("language"), about.get("language_bcp47")):
                for code in listed if isinstance(listed, list) else [listed]:
                    if code is not None:  # YAML reads Norwegian's code as false.
                        codes.add(normalize_language(str(code or "no")))
    # "multilingual" beside one language promises more than it lists.
    return [] if "multilingual" in codes and len(codes) < 3 else sorted(codes - {"multilingual"})


def is_among(lang: str, languages: list[str]) -> bool:
    """Tell whether a card's languages cover one. Cards name Norwegian in any of three ways."""
    return not (_NORWEGIAN if lang in _NORWEGIAN else {lang}).isdisjoint(languages)


def _downloaded(name: str, file: str, commit: str | None = None) -> Path | None:
    with suppress(ImportError, ValueError):  # no extra, or no name that the hub allows
        from huggingface_hub import try_to_load_from_cache

        home = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
        for each in (name,) if "/" in name else (f"sentence-transformers/{name}", name):
            if isinstance(found := try_to_load_from_cache(each, file, home, commit), str):
                return Path(found)
    return None
