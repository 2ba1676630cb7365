"""What the API reference lists: dlkit's public names, with their signatures and docstrings."""

import inspect
import re
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any, get_origin

#: The modules that users import from.
MODULES = (
    "dlkit",
    "dlkit.autograd",
    "dlkit.backend",
    "dlkit.data",
    "dlkit.nn",
    "dlkit.nn.definitions",
    "dlkit.nn.init",
    "dlkit.nn.schedules",
    "dlkit.nn.second_order",
    "dlkit.models",
    "dlkit.cluster",
    "dlkit.viz",
    "dlkit.grading",
    "dlkit.grading.checks",
    "dlkit.grading.runner",
    "dlkit.exams",
)


@dataclass(frozen=True)
class Entry:
    """A public name, how to call it, what it does, and for a class its methods."""

    name: str
    signature: str
    doc: str
    members: list["Entry"] = field(default_factory=list)


def public_names(module: ModuleType) -> list[str]:
    """The module's `__all__`, or else what it defines without an underscore. Not its modules."""

    def own(name: str) -> bool:
        home = getattr(getattr(module, name), "__module__", "")
        return not name.startswith("_") and f"{home}.".startswith(f"{module.__name__}.")

    names = getattr(module, "__all__", None) or filter(own, dir(module))
    return sorted((n for n in names if not inspect.ismodule(getattr(module, n))), key=str.lower)


def entries(module_name: str) -> list[Entry]:
    """An entry for each public name of one of `MODULES`, in alphabetical order."""
    module = import_module(module_name)
    prefix = module_name.rpartition(".")[2]
    return [_entry(prefix, name, getattr(module, name)) for name in public_names(module)]


def _entry(prefix: str, name: str, thing: Any) -> Entry:
    if get_origin(thing):
        return Entry(name, f"{prefix}.{name}", f"A name for the type `{thing!r}`.")
    if not callable(thing):
        return Entry(name, f"{prefix}.{name}", f"The constant `{thing!r}`.")
    doc = inspect.getdoc(thing) or ""
    if not inspect.isclass(thing):
        return Entry(name, f"{prefix}.{name}{_parameters(thing)}", doc)
    listed = [base.__name__ for base in thing.__mro__[1:] if _is_listed(base)]
    if listed:
        summary, gap, rest = doc.partition("\n\n")
        doc = f"{summary} A kind of `{listed[0]}`.{gap}{rest}"
    arguments = "" if issubclass(thing, Exception) else _parameters(thing)
    return Entry(name, f"class {prefix}.{name}{arguments}", doc, _members(thing))


def _is_listed(kind: type) -> bool:
    packages = (m for m in MODULES if f"{kind.__module__}.".startswith(f"{m}."))
    return any(getattr(import_module(m), kind.__name__, None) is kind for m in packages)


def _members(kind: type) -> list[Entry]:
    """Its methods and properties, less those that a listed base class already explains."""
    found: dict[str, Any] = {}
    bases = [base for base in kind.__mro__[1:] if _is_listed(base)]
    for owner in reversed(kind.__mro__):
        if owner.__module__.startswith("dlkit") and not any(owner in b.__mro__ for b in bases):
            found |= vars(owner)
    members = []
    for name, member in found.items():
        if name.startswith("_") and name != "__call__":
            continue
        if not (inspect.isroutine(member) or isinstance(member, property)):
            continue
        if member.__doc__ or not any(hasattr(base, name) for base in bases):
            bound = getattr(kind, name)
            arguments = _parameters(bound) if callable(bound) else ""
            doc = inspect.cleandoc(member.__doc__ or "")
            members.append(Entry(name, f".{name}{arguments}", doc))
    return members


def _parameters(function: Any) -> str:
    """Names and defaults. Shapes say more than types, and they are in the docstring."""
    shown = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name != "self":
            default = parameter.default
            if " at 0x" in repr(default):
                default = _Name(getattr(default, "__name__", "..."))
            shown.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(shown))


class _Name(str):
    """A default that is shown without quotes."""

    def __repr__(self) -> str:
        return str(self)


def blocks(doc: str) -> list[tuple[str, list[str]]]:
    """A docstring's blocks: each a "paragraph", a "list" of items, or code in "pycon" or "text"."""
    found = []
    for block in filter(None, re.split(r"\n\s*\n", doc.strip())):
        if block.startswith((">>>", "  ")):
            found.append(("pycon" if block.startswith(">>>") else "text", [block]))
        elif block.startswith(("- ", "Args:\n")):
            items = re.split(r"^(?:- |    (?=\S))", block, flags=re.MULTILINE)[1:]
            found.append(("list", [" ".join(item.split()) for item in items]))
        else:
            found.append(("paragraph", [" ".join(block.split())]))
    return found
