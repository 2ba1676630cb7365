"""Examines this installation, and gives the remedy for whatever is not ready."""

import platform
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from typing import Literal

from dlkit import __version__, backend, data, resources
from dlkit.data.digits import FASHION_MNIST, MNIST
from dlkit.data.downloads import Published
from dlkit.data.spoken import FSDD
from dlkit.data.traffic import GTSRB
from dlkit.errors import UserError, install_command
from dlkit.grading import sandbox


@dataclass(frozen=True)
class Finding:
    """`absent` is something optional that is not there; `broken` is something that will fail."""

    subject: str
    state: Literal["ok", "absent", "broken"]
    detail: str
    remedy: str = ""


def examine() -> Iterator[Finding]:
    yield Finding("dlkit", "ok", f"{__version__}, in {resources.PACKAGE}")
    yield Finding("Python", "ok", f"{platform.python_version()} on {platform.platform(terse=True)}")
    yield _numpy()
    yield _backend()
    yield _extra("Notebooks", "learn", "jupyterlab", "ipywidgets", "anywidget")
    yield _extra("Clusters", "cluster", "dask", "distributed", "cryptography")
    yield _extra("Exams", "exams", "text2qti")
    yield _extra("Book", "book", "jupyter-book")
    proof = sandbox.status()
    yield Finding("Sandbox", "ok" if proof.ok else "absent", proof.summary, proof.remedy)
    yield _download("MNIST", MNIST, "mnist")
    yield _download("Fashion-MNIST", FASHION_MNIST, "fashion_mnist")
    yield _download("Traffic signs", GTSRB, "gtsrb")
    yield _download("Spoken digits", FSDD, "spoken_digits")


def _numpy() -> Finding:
    from threadpoolctl import threadpool_info

    blas = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    threads = "".join(f", {p['internal_api']} with {p['num_threads']} threads" for p in blas[:1])
    return Finding("NumPy", "ok", version("numpy") + threads)


def _backend() -> Finding:
    try:
        name = backend.get_backend()
    except UserError as error:
        return Finding("Backend", "broken", "DLKIT_BACKEND cannot be used", str(error))
    where = "the GPU" if name == "cupy" else "the CPU (for a GPU, set DLKIT_BACKEND=cupy)"
    return Finding("Backend", "ok", f"{name}, on {where}")


def _extra(subject: str, extra: str, *packages: str) -> Finding:
    try:
        return Finding(subject, "ok", ", ".join(f"{name} {version(name)}" for name in packages))
    except PackageNotFoundError as error:
        remedy = f"Run: {install_command(extra)}"
        return Finding(subject, "absent", f"{error.name} is not installed", remedy)


def _download(subject: str, download: Published, loader: str) -> Finding:
    try:
        download.check()
    except data.DataError as error:
        return Finding(subject, "broken", "a file is damaged", str(error))
    if download.missing():
        remedy = (
            f"No chapter needs it. data.{loader}() downloads it, or DLKIT_DATA can name a copy."
        )
        return Finding(subject, "absent", f"not in {download.folder}", remedy)
    return Finding(subject, "ok", f"in {download.folder}")
