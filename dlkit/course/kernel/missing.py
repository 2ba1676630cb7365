"""What to write instead, for a learner who asks the browser's Python for a package it lacks."""

from typing import Any

from IPython.core.error import UsageError

from dlkit.languages import N_, _

_HAS = N_(
    "Python in the browser has NumPy, dlkit and the standard library, which are all that the "
    "exercises need. For other packages, download the notebook and open it in Colab or on your "
    "computer."
)
_DRAW = N_(
    "To draw, write `from dlkit import viz`, then `viz.plot(losses)`, `viz.plot(x, y)` or "
    "`viz.plot(image)`."
)
_INSTEAD = {
    "matplotlib": _DRAW,
    "scipy": N_(
        "Write it with NumPy: `1 / (1 + np.exp(-z))` for expit, or `np.linalg` for linalg."
    ),
    "torch": N_("Use NumPy arrays for tensors. `from dlkit import nn` has layers and optimisers."),
}


def _refusal(why: str) -> UsageError:
    return UsageError(f"{why} {_(_HAS)}\n{_(_DRAW)}")


def explain(shell: Any, piplite: Any) -> None:
    """Add advice to a failed import, to `%pip install` and to a shell command, such as `!pip`."""
    install = piplite.install

    def on_import_error(_shell: Any, _kind: Any, error: Any, _trace: Any, **options: Any) -> None:
        package = (error.name or "").partition(".")[0]
        error.add_note("\n".join(map(_, filter(None, [_INSTEAD.get(package), _HAS]))))
        shell.showtraceback(**options)

    async def install_or_explain(*packages: Any, **options: Any) -> None:
        try:
            await install(*packages, **options)
        except ValueError:  # the site has no such wheel, and asks no other host for one
            raise _refusal(_("That cannot be installed here.")) from None

    def refuse_command(_command: str) -> None:
        raise _refusal(_("A browser cannot run pip or other commands."))

    shell.set_custom_exc((ModuleNotFoundError,), on_import_error)
    piplite.install, shell.system = install_or_explain, refuse_command
