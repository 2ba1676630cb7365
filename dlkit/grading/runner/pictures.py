"""The pictures pasted into written answers, redrawn small enough for a page of a whole class."""

import base64
import hashlib
import io
import re
from typing import Any
from urllib.parse import unquote

MAX_PICTURES = 20  # in one notebook
MAX_PIXELS = 64_000_000
LONGEST_SIDE = 1400

#: Jupyter attaches a picture to its cell, and Colab writes it into the text. People who want to
#: set its width use HTML.
_PICTURE = re.compile(
    r"""(?: !\[[^][]*\]\( | <img\s[^<>]*?src=["'] )
        (?: attachment:(?P<name>[^)"'\n]{1,255}) | data:image/[\w+]+;base64,(?P<data>[\w+/=]+) )
        (?: (?:"[^"\n]*")?\) | ["'][^<>]*> )""",
    re.VERBOSE,
)


class Pictures:
    """`found` holds each picture as a data address, under the name that the answers now use."""

    def __init__(self) -> None:
        self.found: dict[str, str] = {}
        self._tried: set[str] = set()

    def take(self, text: str, cell: dict[str, Any]) -> str:
        """`text`, with each picture of `cell` named by its content."""

        def rename(match: re.Match[str]) -> str:
            data = match["data"] or _attached(cell, match["name"].strip())
            name = hashlib.sha256(data.encode(errors="replace")).hexdigest()[:12]
            if name not in self._tried and len(self._tried) < MAX_PICTURES:
                self._tried.add(name)
                if address := _redrawn(data):
                    self.found[name] = address
            return f"![picture]({name})"

        return _PICTURE.sub(rename, text)


def _attached(cell: dict[str, Any], name: str) -> str:
    attachments = cell.get("attachments", {})
    bundle = attachments.get(name) or attachments.get(unquote(name))
    match list(bundle.values()) if isinstance(bundle, dict) else None:
        case [str(data), *_]:
            return data
        case [list(lines), *_]:
            return "".join(map(str, lines))
    return ""


def _redrawn(data: str) -> str | None:
    """Only the pixels are kept, so nothing else in a student's file reaches a marker's browser."""
    from PIL import Image, ImageOps

    try:
        file = io.BytesIO(base64.b64decode(data))
        with Image.open(file, formats=["PNG", "JPEG", "GIF", "WEBP"]) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                return None
            opened.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except Exception:  # Pillow's errors have no common base
        return None
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    paper, out = Image.new("RGB", picture.size, "white"), io.BytesIO()
    paper.paste(picture, mask=picture)
    paper.save(out, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(out.getvalue()).decode()}"
