"""Stream the records of an XML file, without resolving or expanding any entity."""

import re
from collections.abc import Collection, Iterator
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from crosstopic.corpus import limits
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import StrPath, open_binary, open_text

_CHUNK_SIZE = 2**18
# Wiki pages end at 2 million characters. Expat rescans an unfinished tag with every chunk, so a
# higher limit would be slow to reach.
_MAX_RECORD_SIZE = 2**24
_DECLARATION = re.compile(rb"\s*<\?xml[^>]*encoding\s*=\s*[\"']([\w.-]+)")


def declared_encoding(path: StrPath, given: str | None) -> str | None:
    """Return the user's encoding, or else a legacy one that an XML declaration names."""
    with open_binary(path) as stream:
        match = _DECLARATION.match(stream.read(256))
    declared = match[1].decode() if match else "utf"
    return given or (None if declared.lower().startswith("utf") else declared)


def xml_records(
    path: StrPath, encoding: str | None, names: Collection[str], containers: Collection[str] = ()
) -> Iterator[Element]:
    """Yield each outermost element of some names whole, and `containers` as they open, empty.

    Names have no namespace prefix. Nothing else is kept, so memory does not grow with the file.
    """
    collector = _Collector(path, names, containers)
    with open_text(path, declared_encoding(path, encoding)) as stream:
        chunk = stream.read(_CHUNK_SIZE).lstrip()
        while chunk:
            following = stream.read(_CHUNK_SIZE)
            yield from collector.feed(chunk, is_last=not following)
            chunk = following


class _Collector:
    """Builds records from the parser's events.

    Expat opens no file or address unless it is given a handler for that, and here it has none.
    """

    def __init__(self, path: StrPath, names: Collection[str], containers: Collection[str]):
        self._path = path
        self._names = names
        self._containers = containers
        self._ready: list[Element] = []
        self._record: TreeBuilder | None = None
        self._depth = self._record_depth = self._pending_size = 0
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        # Default attributes in a DTD would multiply a small file, as entities do.
        self._parser.specified_attributes = True
        self._parser.EntityDeclHandler = self._entity
        self._parser.SkippedEntityHandler = self._unknown_entity
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end

    def feed(self, chunk: str, is_last: bool) -> list[Element]:
        """Parse more text, and return the records that it completes."""
        try:
            self._parser.Parse(chunk, is_last)
        except expat.ExpatError as error:
            self._refuse(f"is not well-formed XML ({expat.ErrorString(error.code)})")
        ready, self._ready = self._ready, []
        self._pending_size += len(chunk)
        if self._pending_size > _MAX_RECORD_SIZE:
            self._refuse(f"has an element of more than {_MAX_RECORD_SIZE:,} characters")
        return ready

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > limits.MAX_NESTING:
            self._refuse(f"is nested more than {limits.MAX_NESTING} levels deep")
        name = name.rpartition(":")[2]
        if self._record is None:
            self._pending_size = 0
            if name in self._containers:
                self._ready.append(Element(name, attributes))
            if name not in self._names:
                return
            self._record, self._record_depth = TreeBuilder(), self._depth
            self._parser.CharacterDataHandler = self._record.data
        self._record.start(name, attributes)

    def _end(self, name: str) -> None:
        if self._record is not None:
            element = self._record.end(name.rpartition(":")[2])
            if self._depth == self._record_depth:
                self._ready.append(element)
                self._record = self._parser.CharacterDataHandler = None
        self._depth -= 1

    def _entity(self, *_: object) -> NoReturn:
        self._refuse("declares an XML entity, which is not allowed; write its text out instead")

    def _unknown_entity(self, name: str, _is_parameter: bool) -> NoReturn:
        """Under a DOCTYPE, Expat would drop it from the text without a word."""
        self._refuse(f"has the entity &{name:.40};, which XML lacks; write its text out instead")

    def _refuse(self, cause: str) -> NoReturn:
        raise CrosstopicError(f"{self._path}, line {self._parser.CurrentLineNumber}: {cause}")
