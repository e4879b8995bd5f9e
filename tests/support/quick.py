"""The test files that ``make test-quick`` runs: a few cheap ones from every layer."""

QUICK = [
    "tests/test_layout.py",
    "tests/test_links.py",
    "test_corpus.py",
    "test_pipeline.py",
    "test_reading.py",
    "test_lexicon.py",
    "test_forest.py",
    "test_released_fits.py",
    "test_results.py",
    "test_quality.py",
    "test_transfer.py",
    "test_export.py",
    "test_reading_commands.py",
]
