"""Finding English that a reader of another language would meet."""

import re

#: Words that English prose cannot do without, and that a name or a label seldom has.
_PROSE = re.compile(r"\b(the|is|are|was|has|of|and|with|your|this|that|to|not|its)\b [a-z]", re.I)


def sentences_in(text):
    """The lines with English prose, outside code and outside terms and titles in brackets."""
    bare = re.sub(r"`[^`]*`|（[^（）]*）|“[^“”]*”|《[^《》]*》", "", text)
    return [line.strip() for line in bare.splitlines() if _PROSE.search(line)]
