"""A pretrained sentence encoder, which embeds words one by one through the disk cache."""

import hashlib
import json
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm.auto import tqdm

from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.reserving import check_not_reserved
from crosstopic.corpus.vectors.cache import Cache, cache_folder

Vectors = NDArray[np.float32]

_BATCH = 128
_SAVED_TOGETHER = 16 * _BATCH
_LONGEST_WORD = 100  # characters; a longer one would pad its whole batch
# Keys of the cache that no word has, since a word's white space is made single blanks.
_LANGUAGES, _PROBE = "\tlanguages", "\tprobe"
_EMBEDDING = threading.Lock()  # threads that want the same words then embed them once


class Pretrained:
    """A sentence-transformers model by hub name or folder, loaded when the cache lacks a word."""

    def __init__(self, model: str, progress: bool | None) -> None:
        folder = Path(model).expanduser()
        self.is_folder = folder.is_dir()
        if not self.is_folder and (folder.exists() or model.startswith((".", "~", os.sep))):
            raise CrosstopicError(f"{model}: an encoder must be a folder or a name on the hub")
        for file in folder.rglob("*") if self.is_folder else ():
            check_not_reserved(file)
        self.name = str(folder.resolve()) if self.is_folder else model
        self.progress = progress
        self._model: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": None}

    def embed(self, words: Sequence[str], lang: str) -> Vectors:
        """Return the (word, dimension) vectors, and warn if the model's card lacks the language."""
        texts = [" ".join(word.replace("_", " ").split())[:_LONGEST_WORD] for word in words]
        wanted = [_LANGUAGES, _PROBE, *dict.fromkeys(texts)]
        with _EMBEDDING:
            cache = Cache(cache_folder() / "vectors" / f"{self._identity()}.sqlite")
            found = cache.read(wanted)
            if len(found) < len(wanted):
                found = self._checked(cache, found)
            self._warn_if_lacking(lang, json.loads(found[_LANGUAGES]))
            found |= self._embed_anew([text for text in wanted if text not in found], lang, cache)
        vectors = np.frombuffer(bytearray().join(found[text] for text in texts), "<f4")
        return vectors.reshape(len(texts), len(found[_PROBE]) // 4)

    def _identity(self) -> str:
        """Name the cache after the model, and after a folder's files, which training changes."""
        files = sorted(Path(self.name).rglob("[!.]*")) if self.is_folder else []
        states = [
            (file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()
        ]
        return hashlib.sha256(json.dumps([self.name, states]).encode()).hexdigest()[:32]

    def _checked(self, cache: Cache, found: dict[str, bytes]) -> dict[str, bytes]:
        """Load the model, and forget what was cached if the hub has changed the model since."""
        probe, earlier = self._encode(["water"])[0], np.frombuffer(found.get(_PROBE, b""), "<f4")
        same = earlier.shape == probe.shape and np.allclose(earlier, probe, atol=1e-3)
        about = {_PROBE: probe.tobytes(), _LANGUAGES: json.dumps(self._languages()).encode()}
        changed = _PROBE in found and not same
        cache.write(about, clear=changed)
        return about if changed else found | about

    def _embed_anew(self, texts: list[str], lang: str, cache: Cache) -> dict[str, bytes]:
        embedded: dict[str, bytes] = {}
        hidden = True if not texts else None if self.progress is None else not self.progress
        with tqdm(total=len(texts), desc=f"embedding {lang}", unit="word", disable=hidden) as bar:
            for start in range(0, len(texts), _SAVED_TOGETHER):
                part = texts[start : start + _SAVED_TOGETHER]
                rows = dict(zip(part, map(bytes, self._encode(part)), strict=True))
                cache.write(rows)
                embedded |= rows
                bar.update(len(part))
        return embedded

    def _encode(self, texts: list[str]) -> Vectors:
        if self._model is None:
            self._model = self._load()
        return np.asarray(
            self._model.encode(texts, batch_size=_BATCH, show_progress_bar=False), "<f4"
        )

    def _load(self) -> Any:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise CrosstopicError(
                f"the encoder {self.name} needs the encoder extra: pip install "
                "'crosstopic[encoder]', or use read_vectors, which needs none"
            ) from error
        try:
            return SentenceTransformer(self.name, local_files_only=self.is_folder)
        except Exception as error:  # the hub, its HTTP client and each file format have their own
            cause = str(error).strip().partition("\n")[0][:200]
            advice = (
                "the folder must hold a whole sentence-transformers model"
                if self.is_folder
                else "it is no folder here, so check the name and the network; without a network, "
                "give the path of a folder that holds the model"
            )
            raise CrosstopicError(
                f"the encoder {self.name} could not be loaded: {advice} ({cause})"
            ) from error

    def _languages(self) -> list[str]:
        """Return the languages that the model's card lists, or none if it does not say."""
        from huggingface_hub import metadata_load, try_to_load_from_cache
        from yaml import YAMLError

        card: object = str(Path(self.name, "README.md"))
        try:
            if not self.is_folder:
                short = self.name if "/" in self.name else f"sentence-transformers/{self.name}"
                card = try_to_load_from_cache(short, "README.md")
            about = (metadata_load(card) if isinstance(card, str) else None) or {}
        except (OSError, ValueError, YAMLError):
            return []
        listed = [about.get("language") or [], about.get("language_bcp47") or []]
        # YAML reads Norwegian's code as false.
        codes = {normalize_language(str(code or "no")) for code in np.hstack(listed, dtype=object)}
        # "multilingual" beside one language promises more than it lists.
        return (
            [] if "multilingual" in codes and len(codes) < 3 else sorted(codes - {"multilingual"})
        )

    def _warn_if_lacking(self, lang: str, languages: list[str]) -> None:
        if languages and lang not in languages:
            warn(
                f"the encoder {self.name} was not trained on {lang!r}, so topics may not line up "
                f"in it; its card lists {', '.join(languages)}. Choose another encoder, or add a "
                "lexicon or linked documents",
                stacklevel=4,
            )
