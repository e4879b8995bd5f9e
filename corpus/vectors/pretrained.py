"""A pretrained sentence encoder, which embeds words one by one through the disk cache.

Its revision and its languages are told from its files, without a network.
"""

import hashlib
import json
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.files import check_not_reserved
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.provenance.inputs import without_folders
from crosstopic.corpus.vectors.cache import Cache, cache_folder

Vectors = NDArray[np.float32]

_BATCH = 128
_SAVED_TOGETHER = 16 * _BATCH
_LONGEST_WORD = 100  # characters; a longer one would pad its whole batch
_PROBE = "water"  # its vector gives the number of dimensions, and tells models apart
_EMBEDDING = threading.RLock()  # threads that want the same words then embed them once
_DIGEST_LENGTH = 16
_NORWEGIAN = {"no", "nb", "nn"}


class Pretrained:
    """A sentence-transformers model by hub name or folder, loaded when the cache lacks a word.

    It keeps to the revision that it first finds, so that all its vectors lie in one space.
    """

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
        self._revision: str | None = None
        self._commit: str | None = None  # the revision, if the hub knows it

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": None}

    def __str__(self) -> str:
        """Name it for a message, which a report may quote."""
        return f"the encoder {without_folders(self.name)}"

    @property
    def key(self) -> object:
        """What two equal encoders have in common."""
        return self.name

    def revision(self) -> str:
        """Return the hub's commit, or else a digest of the folder or of the model itself."""
        with _EMBEDDING:
            if self._revision is None:
                if self.is_folder:
                    self._revision = _digest_of_folder(self.name)
                else:
                    if _downloaded_commit(self.name) is None:
                        self._model = self._load()
                    self._commit = _downloaded_commit(self.name)
                    self._revision = self._commit or self._digest_of_model()
            return self._revision

    def embed(self, words: Sequence[str], lang: str) -> Vectors:
        """Return the (word, dimension) vectors, and warn if the model's card lacks the language."""
        texts = [" ".join(word.replace("_", " ").split())[:_LONGEST_WORD] for word in words]
        wanted = list(dict.fromkeys([_PROBE, *texts]))
        with _EMBEDDING:
            identity = hashlib.sha256(json.dumps([self.name, self.revision()]).encode())
            cache = Cache(cache_folder() / "vectors" / f"{identity.hexdigest()[:32]}.sqlite")
            found = cache.read(wanted)
            found |= self._embed_anew([text for text in wanted if text not in found], lang, cache)
        self._warn_if_lacking(lang)
        vectors = np.frombuffer(bytearray().join(found[text] for text in texts), "<f4")
        return vectors.reshape(len(texts), len(found[_PROBE]) // 4)

    def _embed_anew(self, texts: list[str], lang: str, cache: Cache) -> dict[str, bytes]:
        from tqdm.auto import tqdm  # slow to import, and reading a fit needs none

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
            if self._commit is None and self._digest_now() != self._revision:
                self._model = None
                raise CrosstopicError(f"{self} has changed since its first use; make a new Encoder")
        return np.asarray(
            self._model.encode(texts, batch_size=_BATCH, show_progress_bar=False), "<f4"
        )

    def _digest_now(self) -> str:
        return _digest_of_folder(self.name) if self.is_folder else self._digest_of_model()

    def _digest_of_model(self) -> str:
        """Digest the weights, and a vector, which also shows a prompt or a cut in dimensions."""
        digest = hashlib.sha256(self._encode([_PROBE]).tobytes())
        for weights in getattr(self._model, "state_dict", dict)().values():
            digest.update(weights.detach().cpu().float().contiguous().numpy())
        return digest.hexdigest()[:_DIGEST_LENGTH]

    def _load(self) -> Any:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise CrosstopicError(
                f"{self} needs the encoder extra: pip install "
                "'crosstopic[encoder]', or use read_vectors, which needs none"
            ) from error
        try:
            return SentenceTransformer(
                self.name, revision=self._commit, local_files_only=self.is_folder
            )
        except Exception as error:  # the hub, its HTTP client and each file format have their own
            cause = str(error).strip().partition("\n")[0][:200]
            if "trust_remote_code" in str(error):
                advice = (
                    "it runs code of its own. If you trust that, give "
                    "Encoder(SentenceTransformer(name, trust_remote_code=True))"
                )
            elif self.is_folder:
                advice = "the folder must hold a whole sentence-transformers model"
            elif isinstance(error, OSError):
                advice = (
                    "it is no folder here, so check the name and the network; without a network, "
                    "give the path of a folder that holds the model"
                )
            else:
                advice = "sentence-transformers refuses it"
            raise CrosstopicError(f"{self} could not be loaded: {advice} ({cause})") from error

    def _warn_if_lacking(self, lang: str) -> None:
        languages = _card_languages(self.name, self._commit)
        if languages and not _is_among(lang, languages):
            warn(
                f"{self} was not trained on {lang!r}, so topics may not line up "
                f"in it; its card lists {', '.join(languages)}. Choose another encoder, or add a "
                "lexicon or linked documents"
            )


class Loaded(Pretrained):
    """A model that the user has loaded, with any prompt or code of its own."""

    def __init__(self, model: Any, progress: bool | None) -> None:
        origin = getattr(getattr(model, "tokenizer", None), "name_or_path", None)
        self.name, self.progress = str(origin or type(model).__name__), progress
        self.is_folder, self._model, self._commit = False, model, None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    @property
    def key(self) -> object:
        """The model itself, since two of one name may differ."""
        return id(self._model)

    def revision(self) -> str:
        """Digest the model anew, as the user may have trained it meanwhile."""
        return self._digest_of_model()


def _downloaded_commit(name: str) -> str | None:
    """Return the hub's commit of the copy of a model that is on this machine, if one is."""
    file = _downloaded(name, "modules.json") or _downloaded(name, "config.json")
    return None if file is None else file.parent.name


def _digest_of_folder(folder: str) -> str:
    """Digest the files of a model, which training changes."""
    digest = hashlib.sha256()
    for path in sorted(Path(folder).rglob("*")):
        if path.is_file() and not any(each[0] == "." for each in path.relative_to(folder).parts):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:_DIGEST_LENGTH]


def _card_languages(name: str, commit: str | None) -> list[str]:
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


def _is_among(lang: str, languages: list[str]) -> bool:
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
