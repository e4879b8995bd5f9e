"""One reader for each format of dictionary or wordnet."""
