"""The language and the split that a file's path gives, as in Hugging Face's ``en/train.jsonl``."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from crosstopic.corpus.languages import as_language, language_of_name

_SPLIT = re.compile(
    r"(?<![a-z])(?:train(?:ing)?|valid(?:ation)?|val|dev(?:test)?|test(?:ing)?|eval(?:uation)?)"
    r"(?![a-z])"
)
# Folders that are seldom named after Italian, Croatian, Burmese and so on.
_ALSO_WORDS = ("it", "hr", "my", "id", "is", "no", "to", "ml", "os", "io", "ts", "sw")
_SHARD = re.compile(r"-\d{5}-of-\d{5}(-[\da-f]+)?")


def language_of_path(path: Path) -> str | None:
    """Return the language in a file's name, or else that of the folder that its splits lie in."""
    rest = _SHARD.sub("", path.name)
    rest = re.sub(rf"(?i)[-_ ]{_SPLIT.pattern}|{_SPLIT.pattern}[-_ ]", "", rest)
    return language_of_name(path.name) or language_of_name(rest) or _language_above(path)


def meaningful_parts(path: Path) -> int:
    """Return how many of an absolute path's last parts give its language and its split."""
    tails = (Path(path.anchor, *path.parts[-size:]) for size in range(1, len(path.parts)))
    told = ((_language_above(each), _split_of(each)) for each in tails)
    wanted = path.name and (_language_above(path), _split_of(path))
    return next((size for size, own in enumerate(told, 1) if own == wanted), 1)


def split_of_folder(name: str) -> str | None:
    """Return the split of a folder that is named like ``train`` or ``split=train``."""
    split = name.lower().removeprefix("split=")
    return split if _SPLIT.fullmatch(split) else None


def splits_of(paths: Sequence[Path]) -> list[str | None]:
    """Return each file's split.

    A file may be called ``test.csv`` for any reason. So that counts only beside a file for
    training, or in a language's folder, and ``blood_test.csv`` only beside one for training.
    """
    splits = list(map(_split_of, paths))
    named = [path.absolute() for path, split in zip(paths, splits, strict=True) if split]
    is_layout = has_training(splits) or any(map(_is_in_layout, named))
    return splits if is_layout else [None] * len(paths)


def has_training(splits: Iterable[str | None]) -> bool:
    """Tell whether one of the splits is for training."""
    return any(split in ("train", "training") for split in splits)


def _is_in_layout(path: Path) -> bool:
    names = (_SHARD.sub("", path.name).partition(".")[0], path.parent.name)
    if any(map(split_of_folder, names)) and _language_above(path):
        return True
    beside = (_split_of(PurePath(other.name)) for other in path.parent.glob("*[tT]rain*"))
    return has_training(beside) or any((each / "train").is_dir() for each in path.parents[1:3])


def _split_of(path: PurePath) -> str | None:
    if len(named := set(_SPLIT.findall(path.name.lower()))) == 1:
        return str(named.pop())
    # train/0000.parquet, and train/en/0000.parquet
    return next(filter(None, map(split_of_folder, path.parent.parts[:-3:-1])), None)


def _language_above(path: Path) -> str | None:
    parents = path.absolute().parents
    folder = next(own for own in parents if own.name != "data" and not split_of_folder(own.name))
    if folder.name.lower() in _ALSO_WORDS and not _split_of(path):
        beside = (own.name for own in folder.parent.glob("??") if own.name not in _ALSO_WORDS)
        if not any(map(as_language, beside)):
            return None
    # Wikipedia's are named like 20231101.en, and a partition like lang=en.
    return as_language(re.sub(r"^(\d+\.|lang(uage)?=)", "", folder.name))
