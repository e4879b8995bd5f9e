"""What the layers above may import beside the public names. Any of it can change."""

from crosstopic.corpus.documents.frame import Documents, as_documents, as_frame, is_missing
from crosstopic.corpus.files import StrPath, read_lines
from crosstopic.corpus.languages import LANGUAGE_NAMES, normalize_language
from crosstopic.corpus.lexicons.lexicon import require_shared_concept
from crosstopic.corpus.tokens.word_ids import offsets_of
from crosstopic.corpus.writing import check_writable, remove_partials, replacing

__all__ = [
    "LANGUAGE_NAMES",
    "Documents",
    "StrPath",
    "as_documents",
    "as_frame",
    "check_writable",
    "is_missing",
    "normalize_language",
    "offsets_of",
    "read_lines",
    "remove_partials",
    "replacing",
    "require_shared_concept",
]
