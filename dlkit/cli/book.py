"""`dlkit book` and `dlkit start`: the course as a site, and as notebooks."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from dlkit import languages, resources
from dlkit.cli.language import Lang
from dlkit.errors import require
from dlkit.languages import _

app = typer.Typer()


@app.command(epilog="Example: dlkit book --out site --serve")
def book(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write it (default: _build/html, _build/draft)."),
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Then serve it on this computer.")] = False,
    chapter: Annotated[
        str | None, typer.Option(metavar="NAME", help="Build a draft of this chapter alone.")
    ] = None,
    pdf: Annotated[bool, typer.Option("--pdf", help="Also print it as one PDF.")] = False,
    assignment: Annotated[
        list[str] | None,
        typer.Option(metavar="FOLDER", help="Offer your own assignment too. Repeat it for each."),
    ] = None,
    lang: Lang = None,
) -> None:
    """Run the chapters and build the site. With --lang, it has that language too."""
    from dlkit.course.book import build
    from dlkit.course.serving import PORT, server

    out = out or Path("_build", "draft" if chapter else "html")  # a draft would break the site
    print(_("Building the book. A chapter runs again only if its code or dlkit has changed."))
    page = build(out, chapter=chapter, pdf=pdf, own=assignment or (), language=lang)
    print(
        _("The book is built. Open this in a browser:"), f"\n  {page.as_uri()}", sep="", flush=True
    )
    if pdf:
        print(f"The printed book is {out / resources.PDF}")
    if not serve:
        print(_('"Run live" and the exercises need a server: run `dlkit book --serve`.'))
    else:
        with server(out) as running, suppress(KeyboardInterrupt):
            address = f"http://127.0.0.1:{running.server_port}/{page.relative_to(out.resolve()).as_posix()}"
            if running.server_port != PORT:
                print(
                    f"Port {PORT} is busy. Your browser keeps exercises by address, so those done "
                    "there will not show here. They are back when you next serve on that port."
                )
            print(_("Serving it at {} until you press Ctrl+C.").format(address), flush=True)
            running.serve_forever()


@app.command(epilog="Example: dlkit start my-course")
def start(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Your own folder.")] = Path(
        "my-course"
    ),
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Print JupyterLab's address instead of opening it.")
    ] = False,
    lang: Lang = None,
) -> None:
    """Copy the chapters and exercises into DIR and open JupyterLab. Never overwrites your work."""
    for module in ("jupyterlab", "anywidget", "pybtex"):
        require(module, extra="learn")
    from dlkit.course import workspace

    own_language = workspace.language_of(folder)
    if own_language and lang and lang != own_language:
        print(_("This folder keeps its first language. For another, start a new folder."))
    languages.choose(own_language)
    done = workspace.prepare(folder)
    counts = _(f"{done.added} added, {done.kept} left as they were")
    print(_("Your notebooks are in {}: {}.").format(folder.resolve(), counts))
    for own, copy in done.offered.items():
        print(_("{} has changed since you were given it. The new copy is {}.").format(own, copy))
    print(_("Starting JupyterLab. Press Ctrl+C twice to stop it."), flush=True)
    first = next(iter(done.offered.values()), workspace.WELCOME)
    workspace.open_lab(folder, browser=not no_browser, first=first)
