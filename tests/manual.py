"""The pages of the manual, and their examples, for the tests that run them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
_ENGLISH = [path for path in sorted(ROOT.glob("docs/*.md")) if len(path.suffixes) == 1]
PAGES = {path.name: path for path in [ROOT / "README.md", *_ENGLISH]}


def page(name):
    return PAGES[name].read_text(encoding="utf-8")


def examples(name):
    """The page's blocks of Python, in order."""
    found = re.findall(r"```python\n(.*?)```", page(name), re.DOTALL)
    assert found, f"{name} has no examples."
    return found


def run(*blocks):
    """Run the blocks as one program, and return its variables."""
    exec("".join(blocks), scope := {"__name__": "example"})
    return scope


def commands(name):
    """The words of each shell command on the page, in order, less the variables set before it."""
    block, inline = r"```(?:bash|console)\n(.*?)```", r"`((?:dlkit|make|pip|pytest|python) [^`]+)`"
    for lines, line in re.findall(f"{block}|{inline}", page(name), re.DOTALL):
        for each in lines.splitlines() or [line]:
            yield shlex.split(re.sub(r"^(\$ )?([A-Z_]+=\S+ )*", "", each), comments=True)
