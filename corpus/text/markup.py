"""Reduce marked-up text to what its reader sees, less addresses and mentions."""

import html
import html.entities
import html.parser
import re
from collections import Counter

import regex

from crosstopic.corpus.options import Markup
from crosstopic.corpus.text.patterns import Pattern

# These can stand inside a word. Any other element sets words apart.
_INLINE = frozenset({
    "a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "code", "del", "dfn", "em", "font",
    "i", "ins", "kbd", "mark", "nobr", "q", "rb", "ruby", "s", "samp", "small", "span", "strike",
    "strong", "sub", "time", "tt", "u", "var", "wbr", "rt", "rp",
})  # fmt: skip
_UNSEEN = frozenset({"script", "style", "template", "noscript", "rt", "rp"})
_OTHER_ELEMENTS = frozenset({
    "article", "aside", "blockquote", "body", "br", "center", "dd", "div", "dl", "dt",
    "figcaption", "figure", "footer", "h1", "h2", "h3", "h4", "h5", "h6", "head", "hr", "html",
    "iframe", "img", "input", "li", "meta", "nav", "ol", "p", "pre", "sup", "table", "tbody", "td",
    "tfoot", "th", "thead", "tr", "ul", "video", "audio",
})  # fmt: skip
_ELEMENTS = _INLINE | _UNSEEN | _OTHER_ELEMENTS
_FLAGS = frozenset({
    "allowfullscreen", "async", "autoplay", "border", "checked", "compact", "controls", "defer",
    "disabled", "download", "hidden", "itemscope", "loop", "muted", "noshade", "nowrap", "open",
    "readonly", "required", "selected",
})  # fmt: skip

# Every repeat is possessive, and stops where the next match could start, so time is linear.
_ANGLE = Pattern(
    r"""<(?:
        (?P<name>/?[A-Za-z][\w:.-]*+)(?<!:)
        (?:\s++(?:[\w:.-]++\s*+=\s*+(?:
                   # An export may have left the quotes doubled or escaped.
                   (?P<quoted>""[^"<>]++""|\\?"[^"]*+"|'[^']*+')|(?P<bare>[^\s<>"']++))
                |(?P<flag>[\w:.-]++)))*+
        \s*+(?P<empty>/)?>
      | (?P<other>!--(?:(?!<!--|-->).)*+-->|(?i:!doctype|\?xml)[^<>]*+>)
    )?""",
    regex.VERBOSE | regex.DOTALL,
)
_END_TAG = re.compile(r"</([A-Za-z][\w:.-]*+)\s*+>")
_ESCAPED_TAG = re.compile(r"&(?:amp;)?lt;(?:/[A-Za-z]|br\b|p&|img )")
_ENTITY = re.compile(
    r"&(?:amp;)*+(?:#\d{1,7};|#[xX][\da-fA-F]{1,6};|[A-Za-z][A-Za-z\d]{1,30};|(?:nbsp|quot|amp)\b)?"
)

_TARGET = r"\((?=[^()\s]*?[./#:])(?:[^()\s]|\([^()\s]*+\))++(?:\s++\"[^\"\[\n]*+\")?\)"
_MARKDOWN = (
    rf"!\[[^][]*+\]{_TARGET}|(?<=\]){_TARGET}"  # an image, and the target of a link
    r"|^ {0,3}\[[^][\n]++\]: *+(?=<?(?:https?:|[./#]))\S++(?: ++\"[^\"\n]*+\")?"  # a reference
)
_BBCODE = r"\[(?i:/[a-z]++|(?:b|u|url|img|quote|code|color|size|spoiler)(?:=[^][\n]*+)?)\](?!\()"
_WIKI_TARGET = r"\[\[[^][|\n]++\|(?=[^][\n]++\]\])"
_BRACKET_MARKUP = re.compile(f"{_MARKDOWN}|{_BBCODE}|{_WIKI_TARGET}", re.MULTILINE)
_REFERENCE = re.compile(r"^ {0,3}(\[[^][\n]++\]):", re.MULTILINE)
_SECOND_BRACKET = re.compile(r"(?<=\])\[[^][\n]++\]")
_TEMPLATE = re.compile(r"\{\{[^{}|]*+\|[^{}]*+\}\}")  # {{cite web|url=...}}
# A line end that an export left escaped, unlike the start of \nu or of C:\new.
_ESCAPED_BREAK = re.compile(r"\\(?:[nrt](?![a-z])|(?<=[.,!?]\\)n|(?<=\\[nr]\\)n)")
# R writes a character that its locale lacks so, and Excel a control character.
_CODE_POINT = re.compile(r"<U\+([\dA-F]{8}|[\dA-F]{4})>|_x(00[01][\dA-F])_")
_FENCE = re.compile(r"^```[\w+#-]++[ \r]*+$", re.MULTILINE)

# Scripts without spaces go straight on after an address, so their letters end it.
_IN_URL = r"[\p{Latin}\p{Cyrillic}\p{Greek}\p{Arabic}\p{Hebrew}!#-;=?-Z^-~\\]"
_IN_NAME = r"\p{Latin}\p{Cyrillic}0-9_"
_DOMAIN = r"(?!s\.)[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)++"  # but not "amig@s."
_ADDRESS = Pattern(
    rf"(?i:(?:https?|s?ftps?|file|git|ssh)://|(?<![{_IN_NAME}])www\.(?=\w)){_IN_URL}*+"
    rf"|(?<![{_IN_NAME}.+-])(?:mailto:)?(?P<at>@)?[{_IN_NAME}.+-]++@{_DOMAIN}"
    rf"|(?<![{_IN_NAME}./-])(?:[A-Za-z0-9-]++\.)++(?:com|org|net|edu|gov|info|[a-z]{{2}})"
    rf"/(?=\w){_IN_URL}*+"
    rf"|(?<![{_IN_NAME}@])(?P<at>@)[{_IN_NAME}]++(?:(?:\.[a-z0-9_]++|-[{_IN_NAME}]++))*+(?:['’]s\b)?"
)
_ADDRESS_HINT = re.compile(r"\.(?:[a-z]{2,4}/|(?<=[wW]{3}\.))")


def remove_markup(text: str, mode: Markup, removed: Counter[str]) -> str:
    """Return text without tags, entities, addresses and mentions, counted in ``removed``."""
    if mode == "keep":
        return text
    tags = removed["tags"]
    if "<U+" in text or "_x00" in text:
        text, codes = _CODE_POINT.subn(
            lambda code: html.unescape(f"&#x{code[1]};") if code[1] else " ", text
        )
        removed["entities"] += codes
    if "<" in text:
        text = _without_tags(text, mode, removed)
    if "&" in text:
        # Feeds and APIs escape a whole page. Within a page, an escaped tag is there to be read.
        is_escaped_page = removed["tags"] == tags and _ESCAPED_TAG.search(text)
        text = _ENTITY.sub(lambda match: _character(match[0], removed), text)
        if is_escaped_page:
            text = _without_tags(text, mode, removed)
    if "]" in text:
        text = _without_brackets(text, removed)
    if "{{" in text:
        text, templates = _TEMPLATE.subn(" ", text)
        removed["tags"] += templates
    if "\\" in text:
        text, breaks = _ESCAPED_BREAK.subn("\n", text)
        removed["entities"] += breaks
    if "```" in text:
        text, fences = _FENCE.subn("", text)
        removed["tags"] += fences
    if "@" in text or "://" in text or _ADDRESS_HINT.search(text):

        def count(address: regex.Match[str]) -> str:
            removed["mentions" if address["at"] else "addresses"] += 1
            return " "

        text = _ADDRESS.sub(count, text)
    return text


class _VisibleText(html.parser.HTMLParser):
    # A script that is never closed is someone writing about scripts, and hides nothing.
    CDATA_CONTENT_ELEMENTS = RCDATA_CONTENT_ELEMENTS = ()  # type: ignore[misc]

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unseen_from: dict[str, int] = {}

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _UNSEEN:
            self._unseen_from[tag] = len(self.parts)
        self._set_apart(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in self._unseen_from:
            del self.parts[self._unseen_from.pop(tag) :]
        self._set_apart(tag)

    def handle_data(self, data: str) -> None:
        self.parts.append(data)

    def _set_apart(self, tag: str) -> None:
        if tag not in _INLINE:
            self.parts.append("\n")


def _without_tags(text: str, mode: Markup, removed: Counter[str]) -> str:
    """Parse text as HTML, once each ``<`` that opens no tag, as in ``a<b and c>d``, is escaped."""
    text = text.replace("<![CDATA[", " ")
    closed = {name.lower() for name in _END_TAG.findall(text)}
    before = removed["tags"]

    def escape_stray(angle: regex.Match[str]) -> str:
        if angle["other"] or (angle["name"] and _is_tag(angle, closed, mode)):
            removed["tags"] += 1
            return " " if angle["other"] and angle["other"][1] != "-" else str(angle[0])
        return str(angle[0].replace("<", "&lt;"))

    page = _ANGLE.sub(escape_stray, text.replace("&", "&amp;"))
    if removed["tags"] == before:
        return text
    parser = _VisibleText()
    parser.feed(page)
    parser.close()
    return "".join(parser.parts)


def _is_tag(angle: regex.Match[str], closed: set[str], mode: Markup) -> bool:
    name = angle["name"].lower()
    if angle["quoted"]:
        return True
    flags = (flag.lower() for flag in angle.captures("flag"))
    if not all(flag in _FLAGS or flag.startswith(("data-", "aria-")) for flag in flags):
        return False
    is_known = name in _ELEMENTS or name in closed or bool(angle["bare"])
    return is_known or name.startswith("/") or bool(angle["empty"]) or mode == "strip"


def _character(entity: str, removed: Counter[str]) -> str:
    """Decode an entity, however often its ampersand was escaped. ``AT&T;`` is none."""
    name = entity[1:].replace("amp;", "") if entity.startswith("&amp;") else entity[1:]
    is_entity = name.startswith("#") or name in html.entities.html5
    removed["entities"] += is_entity or entity.startswith("&amp;")
    return html.unescape(f"&{name}") if is_entity else f"&{name}"


def _without_brackets(text: str, removed: Counter[str]) -> str:
    if references := set(_REFERENCE.findall(text.lower())):
        text = _SECOND_BRACKET.sub(lambda ref: "" if ref[0].lower() in references else ref[0], text)
    text, count = _BRACKET_MARKUP.subn(" ", text)
    removed["tags"] += count
    return text
