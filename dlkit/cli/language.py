"""The `--lang` option, which several commands share, and `dlkit translations`."""

from typing import Annotated

import typer

from dlkit import languages
from dlkit.errors import UserError, require
from dlkit.files import write_atomically

app = typer.Typer()

Lang = Annotated[
    str | None,
    typer.Option(
        metavar="CODE",
        envvar=languages.VARIABLE,
        callback=languages.choose,
        help=f"The language: {' or '.join(languages.available())}.",
    ),
]


@app.command(epilog="Example: dlkit translations --update")
def translations(
    update: Annotated[
        bool, typer.Option("--update", help="Mark each new or changed passage as pending.")
    ] = False,
) -> None:
    """Name the passages whose English has changed since they were translated.

    A pending passage is shown in English until somebody translates it.
    """
    require("polib", extra="dev")
    from dlkit.course import catalogues, translations

    english = catalogues.english()
    problems: list[str] = []
    for language in languages.available()[1:]:
        if update:
            translations.update(language, english)
            for file, text in translations.guides(language).items():
                write_atomically(file, text)
        problems += translations.problems(language, english)
        pending = translations.pending(language, english)
        typer.echo(f"{language}: {pending.total()} pending")
        for name, count in pending.items():
            typer.echo(f"  {language}/{name}.po: {count}")
    if problems:
        raise UserError("\n".join([*problems, translations.REMEDY]))
