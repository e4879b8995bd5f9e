"""Tell the files that the commands write from a user's, by how they begin.

Only the content counts, so a result is still known after it was moved, or on another machine.
"""

import gzip
import re
import zlib
from pathlib import Path

_HEAD_SIZE = 2**20  # holds the first line of a table with the most topics
# The names of a table's columns, or a JSON file's first keys, each followed by a comma.
_COLUMNS = (
    r"id,lang,(link,)?known_tokens,unknown_tokens,",  # infer
    r"id,lang,tuple,topic,count,share,",  # export
    r"id,lang,topic_0,",
    r"topic,lang,rank,word,count,probability,",
    r"chain,sweep,variable,topic,value,",
    r"mdsDat,x,y,",
    r"topic,share,.*words,",  # topics
    r"topic,other,.*similarity,correlation,candidate,",  # related
    r"topic,.*share_source,share_target,",  # alignment
    r"topic,.*lower,upper,.*chains_agreeing,",  # effects
    r"topic,.*word,.*log_odds,lower,upper,",  # wording
    r"(table,)?topics,.*seconds,error,",  # choose-topics
    r"model,.*level,grade,.*seconds,error,",  # compare
    r"conclusion,best,best_level,",
    r"target,(sweep,|rate,|chain,|training(_pairs|_source)?,|id,lang,label,x,y,)",  # experiment
    r"finding,target,measured,result,",
)
_STARTS = (
    rb"Topic \d+.*: [\d.]+% of the tokens",
    rb"#doc lang pos typeindex type topic\n",
    rb"#doc source topic proportion \.\.\.\n",
    rb"0\t[\d.]+\n 0\t\d+\t",  # mallet-keys
    rb"\d+ \d+\n\S+( [01](\.\d+)?| \d(\.\d+)?e-\d+)+\n",  # word2vec, whose values are shares
    rb"(?s)<!DOCTYPE html>.{,300}default-src 'none'; img-src data:; style-src 'unsafe-inline'",
    rb"(?s)\x89PNG.{,300}Creator\0crosstopic",
    rb"(?s)<\?xml.{,1500}<dc:title>crosstopic</dc:title>",
)
_PDF_CREATOR = b"/Creator (crosstopic)"


def is_result(path: Path) -> bool:
    """Tell whether a file is a table, page, picture or export of ours."""
    try:
        head = _head(path)
    except (OSError, EOFError, zlib.error):
        return False
    if head.startswith(b"%PDF"):
        return _PDF_CREATOR in path.read_bytes()  # it stands near the end
    if any(re.match(start, head) for start in _STARTS):
        return True
    names = _names(head.decode(errors="replace"))
    if "id" in names and not {"text", "tokens"}.isdisjoint(names):
        return False  # our rows, made into a corpus by adding their text
    return any(re.match(columns, ",".join([*names, ""])) for columns in _COLUMNS)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        is_packed = file.peek(2).startswith(b"\x1f\x8b")
        return (gzip.GzipFile(fileobj=file) if is_packed else file).read(_HEAD_SIZE)


def _names(text: str) -> list[str]:
    if text.startswith(("[", "{")):
        return list(dict.fromkeys(re.findall(r'"(\w+)": ', text)))[:100]
    return re.split(r"[,\t]", text.partition("\n")[0].strip())
