"""Fetch what the playground runs on, and lay it in the site beside this build's `hfrl_lib`."""

import hashlib
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from typing import NamedTuple

import hfrl_lib


class Package(NamedTuple):
    """A pinned download. `client` is the command that leaves `file` in its working folder."""

    file: str
    sha256: str
    client: tuple[str, ...]


# NumPy's wheel must be built for this Pyodide's Python and ABI, so the two change together.
PYODIDE = Package(
    "pyodide-314.0.8.tgz",
    "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb",
    ("npm", "pack", "--ignore-scripts", "--fetch-retries=0", "pyodide@314.0.8"),
)
NUMPY = Package(
    "numpy-2.6.0rc1-cp314-cp314-pyemscripten_2026_0_wasm32.whl",
    "e716de8a724cf127b8a0accf200d13cc1f985021dfa99894085ea60c16755da8",
    (
        sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--retries=1",
        "--platform=pyemscripten_2026_0_wasm32", "--python-version=3.14", "numpy==2.6.0rc1",
    ),
)  # fmt: skip
PYODIDE_FILES = (
    "pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json", "python_stdlib.zip"
)  # fmt: skip


class FetchError(Exception):
    """The runtime cannot be had. The book is built without it."""


def fetched(package: Package, cache: Path) -> Path:
    """The package's file, downloaded unless `cache` already has it whole."""
    path, program = cache / package.file, shutil.which(package.client[0])

    def intact() -> bool:
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == package.sha256

    if intact():
        return path
    if program is None:
        raise FetchError(f"{package.client[0]} is not installed")
    cache.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    command = [program, *package.client[1:]]
    try:
        subprocess.run(command, cwd=cache, capture_output=True, check=True, timeout=120)
    except subprocess.SubprocessError as error:
        raise FetchError(f"{package.file} could not be downloaded") from error
    if not intact():
        raise FetchError(f"{package.file} does not have its pinned hash")
    return path


def lay_out(folder: Path, cache: Path) -> None:
    """Fill `folder` with the files that book/_static/playground-worker.js loads."""
    pyodide, numpy = fetched(PYODIDE, cache), fetched(NUMPY, cache)
    folder.mkdir(parents=True, exist_ok=True)
    with tarfile.open(pyodide) as archive:
        for name in PYODIDE_FILES:
            member = archive.extractfile(f"package/{name}")
            assert member is not None
            (folder / name).write_bytes(member.read())
    shutil.copyfile(numpy, folder / "numpy.zip")
    library = Path(hfrl_lib.__file__).parent
    with zipfile.ZipFile(folder / "library.zip", "w", zipfile.ZIP_DEFLATED) as bundle:
        bundle.write(Path(__file__).with_name("in_browser.py"), "in_browser.py")
        for source in sorted(library.rglob("*.py")):
            if not source.is_relative_to(library / "course"):
                bundle.write(source, source.relative_to(library.parent))
