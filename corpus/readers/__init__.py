"""Read documents from files."""

from crosstopic.corpus.readers.reading import read_documents

__all__ = ["read_documents"]
