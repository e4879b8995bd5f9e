"""A reader for each format of documents. `detection` lists them, and tells a file's format."""
