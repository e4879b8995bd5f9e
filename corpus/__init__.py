"""Documents, text pipelines and lexicons."""

from crosstopic.corpus.corpus import Corpus
from crosstopic.corpus.errors import CrosstopicError, CrosstopicWarning
from crosstopic.corpus.lexicons.lexicon import Lexicon
from crosstopic.corpus.lexicons.read import read_lexicon
from crosstopic.corpus.readers.reading import read_documents
from crosstopic.corpus.sample import sample_documents, sample_lexicon
from crosstopic.corpus.xquad import load_xquad

__all__ = [
    "Corpus",
    "CrosstopicError",
    "CrosstopicWarning",
    "Lexicon",
    "load_xquad",
    "read_documents",
    "read_lexicon",
    "sample_documents",
    "sample_lexicon",
]
