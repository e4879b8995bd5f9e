"""Tell the languages of texts that state none."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from crosstopic.corpus.languages import normalize_language

#: Below this probability, a text's language is doubtful.
DOUBTFUL = 0.5
_CERTAIN = 0.9
_MIN_SHARE = 0.05
_MAX_LENGTH = 1000
# Varieties that win plain Chinese, Arabic and English too often, and "no language".
_LEFT_OUT = ("wuu", "yue", "arz", "ary", "pcm", "zxx")
# Languages that the identifier takes for each other.
_KIN = ({"bs", "hr", "sr"}, {"id", "ms"}, {"nn", "no"})
_NOT_WORDS = re.compile(r"<[^<>]*>|&#?\w+;|https?://\S+|[@#]\w+")


def identify_languages(texts: Sequence[str]) -> tuple[list[str], list[float]]:
    """Return each text's language, and its probability among all that the identifier knows.

    A text gets the likeliest of the languages that some texts show clearly, so that a few short
    ones add no language of their own.
    """
    samples, identifier = list(map(_sample, texts)), _identifier()
    guesses = [identifier.classify(sample) for sample in samples]
    likely = Counter(lang for lang, probability in guesses if probability >= DOUBTFUL)
    present = {lang for lang, probability in guesses if probability >= _CERTAIN}
    present |= {lang for lang, size in likely.items() if size >= _MIN_SHARE * likely.total()}
    present = present or {lang for lang, _ in guesses}
    for row, (lang, _) in enumerate(guesses):
        if lang not in present:
            guesses[row] = next(
                each for each in identifier.rank(samples[row]) if each[0] in present
            )
    return [normalize_language(lang) for lang, _ in guesses], [chance for _, chance in guesses]


def other_languages(texts: Sequence[str], lang: str) -> list[str]:
    """Return the language of each text that is clearly not in ``lang``, if that is a known one."""
    identifier = _identifier()
    if lang not in map(normalize_language, identifier.labels):
        return []
    alike = next((kin for kin in _KIN if lang in kin), {lang})
    guesses = (identifier.classify(_sample(text)) for text in texts)
    clear = (normalize_language(guess) for guess, chance in guesses if chance >= _CERTAIN)
    return [other for other in clear if other not in alike]


def _sample(text: str) -> str:
    return _NOT_WORDS.sub(" ", text[: 4 * _MAX_LENGTH])[:_MAX_LENGTH]


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([lang for lang in identifier.labels if lang not in _LEFT_OUT])
    return identifier
