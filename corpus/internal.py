"""What the layers above may import beside the public names. Any of it can change."""

from crosstopic.corpus.arrays import offsets_of, paged, pieces, release, runs, set_aside
from crosstopic.corpus.copies import FEWEST_WORDS, first_connected, originals
from crosstopic.corpus.corpus import embeddings_of, metadata_of, vocabularies_of, word_forms
from crosstopic.corpus.documents.columns import Column, contents_of
from crosstopic.corpus.documents.embeddings import EMBEDDING
from crosstopic.corpus.documents.frame import (
    Documents,
    as_documents,
    as_frame,
    as_pandas,
    is_held_out,
)
from crosstopic.corpus.documents.values import CellError, as_key, as_text, is_missing
from crosstopic.corpus.errors import (
    InterruptedWarning,
    LeakageWarning,
    UnknownWordsWarning,
    collected_warnings,
    ignored_warnings,
    warn,
)
from crosstopic.corpus.files import StrPath, files_read, is_saved_fit, read_lines
from crosstopic.corpus.joins import joined_columns
from crosstopic.corpus.languages import are_main, language_among, language_name, normalize_language
from crosstopic.corpus.lexicons.lexicon import require_shared_concept
from crosstopic.corpus.lexicons.unknown_words import StandIns
from crosstopic.corpus.options import ReadOptions, TextOptions, by_kind, option, takes
from crosstopic.corpus.outputs import (
    BusyError,
    check_writable,
    make_folder,
    replacing,
    replacing_together,
    reserved,
    writing,
)
from crosstopic.corpus.overlap import only_unseen, overlap, overlap_of_documents, unseen_part
from crosstopic.corpus.provenance.calls import Source, call_of, changed_fields, files_of, source_of
from crosstopic.corpus.provenance.inputs import (
    Input,
    checksum,
    companions,
    portable_names,
    without_folders,
)
from crosstopic.corpus.shards import corpus_of_shards
from crosstopic.corpus.text.stop_words import negations

__all__ = [
    "EMBEDDING",
    "FEWEST_WORDS",
    "BusyError",
    "CellError",
    "Column",
    "Documents",
    "Input",
    "InterruptedWarning",
    "LeakageWarning",
    "ReadOptions",
    "Source",
    "StandIns",
    "StrPath",
    "TextOptions",
    "UnknownWordsWarning",
    "are_main",
    "as_documents",
    "as_frame",
    "as_key",
    "as_pandas",
    "as_text",
    "by_kind",
    "call_of",
    "changed_fields",
    "check_writable",
    "checksum",
    "collected_warnings",
    "companions",
    "contents_of",
    "corpus_of_shards",
    "embeddings_of",
    "files_of",
    "files_read",
    "first_connected",
    "ignored_warnings",
    "is_held_out",
    "is_missing",
    "is_saved_fit",
    "joined_columns",
    "language_among",
    "language_name",
    "make_folder",
    "metadata_of",
    "negations",
    "normalize_language",
    "offsets_of",
    "only_unseen",
    "option",
    "originals",
    "overlap",
    "overlap_of_documents",
    "paged",
    "pieces",
    "portable_names",
    "read_lines",
    "release",
    "replacing",
    "replacing_together",
    "require_shared_concept",
    "reserved",
    "runs",
    "set_aside",
    "source_of",
    "takes",
    "unseen_part",
    "vocabularies_of",
    "warn",
    "without_folders",
    "word_forms",
    "writing",
]
