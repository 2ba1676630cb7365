"""Batching and capping a cell's output, so that an endless loop cannot freeze the page.

The page spends milliseconds on each message, however short. The browser's Python has no timers,
so what is held back goes out with the cell's next output, or at its end.
"""

import secrets
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from dlkit.languages import N_, _

#: A cell may send this many messages at once, and after that this many a second.
BURST, RATE = 200, 5
#: The most that one cell shows. Past any of these, only its latest lines and figure are shown.
MOST_LINES, MOST_CHARACTERS, MOST_OUTPUTS, MOST_FIGURE_BYTES = 5000, 300_000, 200, 20_000_000
_LATEST_LINES, _LATEST_CHARACTERS = 12, 2000
_CUT = N_(
    "[This cell's output is too long to show in full. Its latest lines follow. ■ stops a cell.]"
)


class Output:
    """Passes a cell's output on to the kernel's `writers` (by stream), `publish` and `clear`."""

    def __init__(
        self,
        writers: Mapping[str, Callable[[str], Any]],
        publish: Callable[..., Any],
        clear: Callable[[bool], Any],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._writers, self._publish, self._clear, self._clock = writers, publish, clear, clock
        self.begin()

    def begin(self) -> None:
        """A cell starts."""
        self._allowance, self._then = float(BURST), self._clock()
        self._empty()

    def _empty(self) -> None:
        self._held: dict[object, Callable[[], Any]] = {}
        self._text: list[str] = []
        self._stream = self._latest = self._notice = ""
        self._last_figure: Callable[[], Any] | None = None
        self._lines = self._characters = self._outputs = self._figure_bytes = 0

    def end(self) -> None:
        """Send all that was held back."""
        if self._last_figure:
            self._hold(self._last_figure)
            self._last_figure = None
        self._send()

    def write(self, stream: str, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if stream != self._stream:
            self._close_text()
            self._stream, self._outputs = stream, self._outputs + 1
        shown = ""
        if not self._is_full():
            shown = text[: MOST_CHARACTERS - self._characters]
            shown = "".join(shown.splitlines(True)[: MOST_LINES - self._lines])
            self._text.append(shown)
            self._lines += shown.count("\n")
            self._characters += len(shown)
        if len(shown) < len(text):
            self._leave_out(text[len(shown) :])
        self._send_if_due()
        return len(text)

    def display(self, data: dict[str, Any], metadata: Any = None, **options: Any) -> None:
        message = partial(self._publish, self.shortened(data), metadata, **options)
        if options.get("update"):  # of several to one display, only the last matters
            self._hold(message, options["transient"]["display_id"])
        else:
            self._close_text()
            self._stream, self._outputs = "", self._outputs + 1
            if self._is_full():
                self._last_figure = message
                self._leave_out("")
            else:
                self._figure_bytes += sum(len(str(value)) for value in data.values())
                self._hold(message)
        self._send_if_due()

    def clear(self, wait: bool = False) -> None:
        self._empty()
        self._hold(partial(self._clear, wait))
        if self._allowance > 1:  # or it waits for what comes next, so the cell is not left blank
            self._send()

    @staticmethod
    def shortened(data: dict[str, Any]) -> dict[str, Any]:
        """A value's forms, with its plain text cut to what a page can show."""
        text = data.get("text/plain", "")
        if len(text) <= MOST_CHARACTERS:
            return data
        return data | {"text/plain": text[:MOST_CHARACTERS] + _("… [too long to show in full]")}

    def _is_full(self) -> bool:
        return (
            self._lines >= MOST_LINES
            or self._characters >= MOST_CHARACTERS
            or self._outputs > MOST_OUTPUTS
            or self._figure_bytes >= MOST_FIGURE_BYTES
            or bool(self._notice)
        )

    def _leave_out(self, text: str) -> None:
        """Keep the end of `text` for the notice, which is one output that is updated in place."""
        self._latest = (self._latest + text)[-_LATEST_CHARACTERS:]
        if not self._notice:
            self._notice = secrets.token_hex(8)
            self._hold(partial(self._show_notice, update=False))
        self._hold(partial(self._show_notice, update=True), self._notice)

    def _show_notice(self, *, update: bool) -> None:
        text = "\n".join([_(_CUT), *self._latest.splitlines()[-_LATEST_LINES:]])
        where = {"display_id": self._notice}
        self._publish({"text/plain": text}, {}, transient=where, update=update)

    def _hold(self, message: Callable[[], Any], key: object = None) -> None:
        self._close_text()
        self._held[key or message] = message

    def _close_text(self) -> None:
        text, self._text = "".join(self._text), []
        if text:
            self._hold(partial(self._writers[self._stream], text))

    def _send_if_due(self) -> None:
        now = self._clock()
        self._allowance = min(BURST, self._allowance + RATE * (now - self._then))
        self._then = now
        if self._allowance > 0:
            self._send()

    def _send(self) -> None:
        self._close_text()
        held, self._held = self._held, {}
        self._allowance -= len(held)
        for message in held.values():
            message()
