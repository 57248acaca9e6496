"""
The build backend that pip calls. It runs `make worker` and zips the result, and needs nothing from
an index, which a cluster's hosts often cannot reach.
"""

import base64
import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
HEADER = ROOT / "user/client/include/wiresum.h"
VERSION = re.findall(r'WIRESUM_VERSION "(.*)"', HEADER.read_text())[0]
NAME = f"wiresum-{VERSION}"
TAG = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
METADATA = f"""Metadata-Version: 2.1
Name: wiresum
Version: {VERSION}
Summary: Exact all-reduce, summed in the network
License: BSD-2-Clause
Requires-Python: >=3.10
Description-Content-Type: text/markdown

"""


def _metadata() -> str:
    return METADATA + (ROOT / "README.md").read_text(encoding="utf-8")


def _make(build: Path) -> None:
    """A conda environment's jansson serves where the system has none."""
    variables = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MAKELEVEL")}
    prefix = Path(sys.prefix)
    if (prefix / "include/jansson.h").exists() and prefix != Path("/usr"):
        variables["CPPFLAGS"] = f"{variables.get('CPPFLAGS', '')} -idirafter {prefix}/include"
        variables["LIBRARY_PATH"] = f"{variables.get('LIBRARY_PATH', '')}:{prefix}/lib".lstrip(":")
    # A newer compiler's new warning must not stop a user's install.
    make = ["make", f"-j{os.cpu_count()}", f"B={build}", "CFLAGS=-O3", "WARNINGS=", "wheel-parts"]
    if subprocess.run(make, cwd=ROOT, env=variables, check=False).returncode:
        sys.exit("wiresum did not build. It needs gcc, make and jansson: see docs/installing.md")


def _files(build: Path) -> dict[str, bytes]:
    parts = [*build.glob("python/wiresum/*.py"), *build.glob("lib*.so*"), build / "wiresum", HEADER]
    texts = {
        "METADATA": _metadata(),
        "LICENSE": (ROOT / "LICENSE").read_text(encoding="utf-8"),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: wiresum\nRoot-Is-Purelib: false\nTag: {TAG}\n",
        "entry_points.txt": "[console_scripts]\nwiresum = wiresum.__main__:main\n",
    }
    return {
        **{f"wiresum/{path.name}": path.read_bytes() for path in sorted(parts)},
        **{f"{NAME}.dist-info/{name}": text.encode() for name, text in texts.items()},
    }


def _record(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if not shutil.which("make"):
        sys.exit("wiresum needs make and a C compiler to build: install a wheel instead")
    with tempfile.TemporaryDirectory() as build:
        _make(Path(build))
        files = _files(Path(build))
    record = f"{NAME}.dist-info/RECORD"
    files[record] = ("".join(map(_record, files, files.values())) + f"{record},,\n").encode()
    path = Path(wheel_directory, f"{NAME}-{TAG}.whl")
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name == "wiresum/wiresum" else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return path.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    path = Path(sdist_directory, f"{NAME}.tar.gz").resolve()
    extra = f"--add-virtual-file={NAME}/PKG-INFO:{_metadata()}"
    subprocess.run(
        ["git", "archive", f"--prefix={NAME}/", extra, "-o", path, "HEAD"], cwd=ROOT, check=True
    )
    return path.name


if __name__ == "__main__":
    print(build_wheel(sys.argv[1]))
