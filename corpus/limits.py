"""The limits on input. Each is far above real use; past it, the input is refused."""

#: Characters in one line. Lines in the dumps of Wikipedia and Wiktionary have a few million.
MAX_LINE_LENGTH = 64 * 2**20

#: Levels of lists and objects in JSON, or of elements in XML.
MAX_NESTING = 100

#: Bytes that one compressed file may unpack to.
MAX_DECOMPRESSED_SIZE = 128 * 2**30

#: Text packs by a factor of 3 to 30. A file that has given more than ``EXPANSION_ALLOWANCE`` bytes,
#: and more than ``MAX_EXPANSION`` for each packed byte read, is refused there and then.
MAX_EXPANSION = 200
EXPANSION_ALLOWANCE = 32 * 2**20

#: Bytes that a line, a JSON list or a JSON object counts for beyond its text, as it does in memory.
RECORD_SIZE = 32

#: Bytes that a cell or a counted token counts for, even if it is empty or repeats another.
CELL_SIZE = 8

#: Columns in a table of documents, or distinct keys in a file of JSON records.
MAX_COLUMNS = 2000

#: Tokens in one document.
MAX_DOCUMENT_TOKENS = 10_000_000

#: Characters in a file of seed words.
MAX_SEEDS_LENGTH = 2**22
