"""Documents, text pipelines, lexicons and word vectors."""

from crosstopic.corpus.corpus import Corpus
from crosstopic.corpus.datasets import load_xquad, sample_documents, sample_lexicon
from crosstopic.corpus.errors import CrosstopicError, CrosstopicWarning
from crosstopic.corpus.inspection.report import Inspection, inspect_documents
from crosstopic.corpus.lexicons.lexicon import Lexicon
from crosstopic.corpus.lexicons.reader import read_lexicon
from crosstopic.corpus.lexicons.seeds import read_seeds
from crosstopic.corpus.reader import read_documents
from crosstopic.corpus.shards import read_corpus
from crosstopic.corpus.vectors.encoder import Encoder
from crosstopic.corpus.vectors.word2vec import read_vectors

__all__ = [
    "Corpus",
    "CrosstopicError",
    "CrosstopicWarning",
    "Encoder",
    "Inspection",
    "Lexicon",
    "inspect_documents",
    "load_xquad",
    "read_corpus",
    "read_documents",
    "read_lexicon",
    "read_seeds",
    "read_vectors",
    "sample_documents",
    "sample_lexicon",
]
