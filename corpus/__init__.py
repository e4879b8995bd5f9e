"""Documents, text pipelines and lexicons."""

from crosstopic.corpus.corpus import Corpus
from crosstopic.corpus.errors import CrosstopicError, CrosstopicWarning

__all__ = ["Corpus", "CrosstopicError", "CrosstopicWarning"]
