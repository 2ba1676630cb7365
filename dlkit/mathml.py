"""TeX as MathML, which browsers typeset with no script and no network."""

from functools import lru_cache
from itertools import pairwise
from types import MappingProxyType
from typing import Any
from xml.etree.ElementTree import tostring

from latex2mathml.converter import Converter

from dlkit.errors import UserError

_CLOSING = [f"&#x{ord(bracket):05X};" for bracket in ")]}|"]
#: The attributes that lay a formula out. Others could link, or restyle the page around it.
_LAYOUT = {
    *("xmlns", "display", "displaystyle", "scriptlevel", "mathvariant", "mathsize", "mathcolor"),
    *("form", "fence", "stretchy", "minsize", "maxsize", "largeop", "movablelimits", "accent"),
    *("lspace", "rspace", "width", "height", "depth", "voffset", "linethickness", "notation"),
    *("columnalign", "columnspacing", "columnlines", "rowspacing", "rowlines", "linebreak"),
}


@lru_cache(maxsize=4096)
def to_mathml(tex: str, *, display: bool = False, macros: bool = True) -> str:
    """One formula. Give `macros=False` for a stranger's, since a macro can grow without end.

    >>> "<msup><mi>x</mi><mn>2</mn></msup>" in to_mathml("x^2")
    True
    """
    converter: Any = Converter(display="block" if display else "inline")
    if not macros:
        converter.macros = MappingProxyType({})
    try:
        element = converter.convert_to_element(tex)
    except Exception as error:  # its errors have no common base
        raise UserError(f"${tex}$ cannot be typeset: {type(error).__name__}.") from error
    for row in element.iter():
        row.attrib = {name: value for name, value in row.attrib.items() if name in _LAYOUT}
        for before, sign in pairwise(row):
            # Browsers would space the minus of a negative number as if it were a subtraction.
            if sign.text == "&#x02212;" and before.tag == "mo" and before.text not in _CLOSING:
                sign.set("form", "prefix")
    # The converter writes symbols as character references, and those alone must stay markup.
    return tostring(element, encoding="unicode").replace("&amp;#x", "&#x")
