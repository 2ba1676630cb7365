"""What the site hosts for a browser's Python and for Colab."""

import base64
import csv
import hashlib
import io
import subprocess
import sys
import zipfile
from importlib.metadata import distribution, distributions

import pytest
from packaging.requirements import Requirement

from dlkit import wheel
from dlkit.course import vendor
from dlkit.course.site import runtime


def test_the_wheel_records_each_of_its_files():
    archive = zipfile.ZipFile(io.BytesIO(wheel.build(leave_out=["dlkit/_course/book/weights"])))
    (record,) = [name for name in archive.namelist() if name.endswith("RECORD")]
    rows = list(csv.reader(archive.read(record).decode().splitlines()))
    assert [row[0] for row in rows] == archive.namelist()
    for name, digest, _ in rows[:-1]:
        expected = hashlib.sha256(archive.read(name)).digest()
        assert base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "=") == expected
        assert "__pycache__" not in name and "book/weights" not in name


def test_the_wheel_asks_for_what_the_build_tool_asked_for(tmp_path):
    zipfile.ZipFile(io.BytesIO(wheel.build(leave_out=["dlkit/"]))).extractall(tmp_path)
    (ours,), installed = distributions(path=[str(tmp_path)]), distribution("dlkit-course")

    def needs(found, extra):
        wanted = set()
        for need in map(Requirement, found.requires):
            if need.marker is None or need.marker.evaluate({"extra": extra}):
                if need.name == "dlkit-course":
                    wanted.update(*(needs(found, inner) for inner in need.extras))
                else:
                    wanted.add((need.name, need.specifier))
        return wanted

    for extra in "", *installed.metadata.get_all("Provides-Extra"):
        assert needs(ours, extra) == needs(installed, extra)


@pytest.mark.slow
def test_pip_installs_the_wheel_and_that_copy_builds_the_same_wheel(tmp_path):
    (tmp_path / wheel.NAME).write_bytes(wheel.build())
    install = ["pip", "install", "--no-deps", "--no-index", "--target=there", wheel.NAME]
    subprocess.run([sys.executable, "-m", *install], cwd=tmp_path, check=True)
    again = (
        "from dlkit import wheel; assert 'there' in wheel.__file__; "
        "open('../again.zip', 'wb').write(wheel.build())"
    )
    subprocess.run([sys.executable, "-c", again], cwd=tmp_path / "there", check=True)
    first, second = (zipfile.ZipFile(tmp_path / name) for name in (wheel.NAME, "again.zip"))
    assert {f.filename: f.CRC for f in first.filelist if "RECORD" not in f.filename} == {
        f.filename: f.CRC for f in second.filelist if "RECORD" not in f.filename
    }


def test_without_npm_the_site_has_the_wheel_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(vendor.pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setattr(runtime, "available", runtime.available.__wrapped__)
    monkeypatch.setattr(wheel, "build", lambda **_: b"")
    assert not runtime.publish(tmp_path)
    assert {file.name for file in (tmp_path / "python").rglob("*.*")} == {wheel.NAME}
