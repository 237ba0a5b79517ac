"""Safe parsing of XML, for GPX, KML and SVG."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from neurocar_base.errors import InputError

MAX_XML_MB = 32


def parse_xml(content: bytes) -> Element:
    """Return a document's root element. Entities are refused, since they can expand without limit."""
    try:
        return ElementTree.fromstring(content.lstrip())
    except DefusedXmlException:
        raise InputError("it declares XML entities, which are not read; export it again without them") from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"it is not well-formed XML: {error}") from None


def local_name(element: Element) -> str:
    """Return an element's tag without its namespace."""
    return element.tag.rpartition("}")[2]


def read_xml(content: bytes) -> Element:
    """Return the root of a GPX or KML file, without namespaces: they differ between versions and writers."""
    if len(content) > MAX_XML_MB * 2**20:
        raise InputError(f"it is larger than the limit of {MAX_XML_MB} MB for XML")
    root = parse_xml(content)
    for element in root.iter():
        element.tag = local_name(element)
    return root


def positions(pairs: Sequence[Sequence[str | None]], label: str) -> np.ndarray:
    """Return (n, 2) numbers from the texts of longitudes and latitudes."""
    points = np.empty((len(pairs), 2))
    for index, pair in enumerate(pairs):
        try:
            longitude, latitude = pair[:2]
            points[index] = float(longitude or ""), float(latitude or "")
        except ValueError:
            raise InputError(f"{label}, point {index + 1}: {list(pair)!r:.60} is not a pair of numbers") from None
    return points
