"""Fetch what the site's pages run on, and lay it in the site beside this build's `hfrl_lib`.

npm installs Pyodide, CodeMirror and esbuild, as book/_web/package-lock.json pins them. pip fetches
NumPy. Both are kept in a cache, so a later build needs no network.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from sphinx.errors import SphinxError

import hfrl_lib

HERE = Path(__file__).parent
# NumPy's wheel must be built for Pyodide's Python and ABI, so the two change together.
NUMPY = "numpy-2.6.0-cp314-cp314-pyemscripten_2026_0_wasm32.whl"
NUMPY_SHA256 = "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc"
PYODIDE_FILES = (
    "pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json", "python_stdlib.zip"
)  # fmt: skip
GET_NPM = (
    "Install Node.js, which brings npm: `apt install npm` on Debian or Ubuntu, `brew install node` "
    "on macOS, or from https://nodejs.org. Then build again."
)


class FetchError(SphinxError):
    """The runtime cannot be had, and without it the site's exercises would be dead."""

    category = "The site cannot be built"


def call(program: str, *arguments: str, folder: Path) -> None:
    found = shutil.which(program)
    if found is None:
        raise FetchError(f"The pages' editor and Python are fetched with {program}. {GET_NPM}")
    done = subprocess.run([found, *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise FetchError(
            f"`{Path(program).name} {' '.join(arguments)}` failed. The first build needs to reach "
            f"the registries of npm and pip.\n{done.stderr[-2000:]}"
        )


def installed_packages(cache: Path) -> Path:
    """A copy of book/_web, with the packages that it names."""
    web = shutil.copytree(HERE.parent / "_web", cache / "web", dirs_exist_ok=True)
    lock, stamp = (web / "package-lock.json").read_bytes(), web / "node_modules/installed"
    if not stamp.is_file() or stamp.read_bytes() != lock:
        call("npm", "ci", "--ignore-scripts", "--no-audit", "--fetch-retries=1", folder=web)
        stamp.write_bytes(lock)
    return web


def fetched_numpy(cache: Path) -> Path:
    """NumPy's wheel, downloaded unless `cache` already has it whole."""
    path, (_, version, _, abi, platform) = cache / NUMPY, NUMPY.removesuffix(".whl").split("-")

    def intact() -> bool:
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == NUMPY_SHA256

    if not intact():
        path.unlink(missing_ok=True)
        call(
            sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:",
            "--retries=1", f"--platform={platform}", f"--python-version={abi.removeprefix('cp')}",
            f"numpy=={version}", folder=cache,
        )  # fmt: skip
    if not intact():
        raise FetchError(f"The download of {NUMPY} does not have its pinned hash.")
    return path


def packed_library(folder: Path) -> Path:
    """`hfrl_lib` and what runs a reader's code, in a file whose name changes when they do."""
    library = Path(hfrl_lib.__file__).parent
    files = {name: HERE / name for name in ("in_browser.py", "wide_integers.py")}
    for source in sorted(library.rglob("*.py")):
        if not source.is_relative_to(library / "course"):
            files[source.relative_to(library.parent).as_posix()] = source
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in files.values()))
    path = folder / f"library-{digest.hexdigest()[:12]}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, source in files.items():
            bundle.write(source, name)
    return path


def lay_out(site: Path, cache: Path) -> dict[str, str]:
    """Put the pages' scripts and their Python in `site`. Returns what python.js needs to load."""
    web, numpy = installed_packages(cache), fetched_numpy(cache)
    static, packages = site.resolve() / "_static", web / "node_modules"
    bundle = ("exec", "--no", "--", "esbuild", "--bundle", "--minify", f"--outdir={static}")
    call("npm", *bundle, "page.js", "code.js", "worker.js", folder=web)
    notices = (f"{x.parent.name}\n\n{x.read_text('utf-8')}" for x in packages.rglob("LICENSE"))
    (static / "code.js.LICENSE.txt").write_text("\n\n".join(sorted(notices)), "utf-8")

    shutil.rmtree(static / "runtime", ignore_errors=True)
    version = json.loads((packages / "pyodide/package.json").read_bytes())["version"]
    (pyodide := static / f"runtime/pyodide-{version}").mkdir(parents=True)
    for name in PYODIDE_FILES:
        shutil.copy(packages / "pyodide" / name, pyodide)
    shutil.copy(numpy, static / "runtime")
    edition = hashlib.sha256((static / "worker.js").read_bytes()).hexdigest()[:8]
    return {
        "worker": f"_static/worker.js?v={edition}",
        "pyodide": f"_static/runtime/{pyodide.name}/",
        "numpy": f"_static/runtime/{NUMPY}",
        "library": f"_static/runtime/{packed_library(static / 'runtime').name}",
    }
