"""Who talks about what: topic shares against the documents' own columns."""
