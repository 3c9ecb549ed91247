"""XML parsing that expands no entity and fetches no external resource, and accessors for elements."""

from lxml import etree

from zamler.errors import ZamlerError
from zamler.util.decoding import ENCODING_ADVICE

_ENTITY_ERROR = "it uses XML entities, which are never expanded; write the characters themselves"


def parse_xml(content: bytes, encoding: str) -> etree._Element:
    """Return the root element of `content`. An encoding declaration or a byte-order mark overrides `encoding`."""
    if b"<!ENTITY" in content:  # checked first, so that the parser spends no time on them
        raise ZamlerError(_ENTITY_ERROR)
    declares_encoding = content.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")) or b"encoding" in content[:100]
    parser = etree.XMLParser(
        encoding=None if declares_encoding else encoding,
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        root = etree.fromstring(content if content.startswith((b"\xff", b"\0")) else content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        advice = f"; {ENCODING_ADVICE}" if "encod" in error.msg.lower() else ""
        raise ZamlerError(f"not well-formed XML: {' '.join(error.msg.split())}{advice}") from error
    internal_dtd = root.getroottree().docinfo.internalDTD
    is_undeclared = any(entry.type_name == "WAR_UNDECLARED_ENTITY" for entry in parser.error_log)
    if is_undeclared or (internal_dtd is not None and internal_dtd.entities()):
        raise ZamlerError(_ENTITY_ERROR)
    return root


def get_local_name(element: etree._Element) -> str:
    """Return the tag of `element` without its namespace."""
    return element.tag.rpartition("}")[2]


def find_text(root: etree._Element, *names: str) -> str | None:
    """Return the first non-blank text in a child of `root` with one of the local `names`, tried in order."""
    for name in names:
        for element in root.iterfind(f"{{*}}{name}"):
            if text := " ".join("".join(element.itertext()).split()):
                return text
    return None


def get_float(element: etree._Element, attribute: str) -> float | None:
    """Return the value of `attribute`, or None if it is absent or not a number."""
    value = element.get(attribute)
    try:
        return None if value is None else float(value)
    except ValueError:
        return None
