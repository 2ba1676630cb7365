"""Changing a matplotlib figure for as long as it takes to save another version of it."""

from contextlib import ExitStack
from typing import Any


class Changes(ExitStack):
    """A `with` block that undoes its changes at the end, the last one first."""

    def set(self, artist: Any, name: str, value: Any) -> None:
        """Call `artist.set_<name>(value)`."""
        setter = getattr(artist, f"set_{name}")
        self.callback(setter, getattr(artist, f"get_{name}")())
        setter(value)
