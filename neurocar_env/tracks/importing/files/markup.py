"""XML, loaded safely, for GPX and KML."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from neurocar_base.errors import InputError

MAX_XML_MB = 32


def read_xml(content: bytes) -> Element:
    """The root element. Tags lose their namespaces, which differ between versions and writers."""
    if len(content) > MAX_XML_MB * 2**20:
        raise InputError(f"it is larger than the limit of {MAX_XML_MB} MB for XML")
    try:
        root: Element = ElementTree.fromstring(content.lstrip())
    except DefusedXmlException:
        raise InputError("it declares XML entities, which are not read; export it again without them") from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"not valid XML: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def positions(pairs: Sequence[Sequence[str | None]], label: str) -> np.ndarray:
    """(n, 2) numbers from the texts of longitudes and latitudes."""
    points = np.empty((len(pairs), 2))
    for index, pair in enumerate(pairs):
        try:
            longitude, latitude = pair[:2]
            points[index] = float(longitude or ""), float(latitude or "")
        except ValueError:
            raise InputError(f"{label}, point {index + 1}: {list(pair)!r:.60} is not a pair of numbers") from None
    return points
