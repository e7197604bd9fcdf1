"""The wheel that the site serves, so that its install commands need no other host.

It is packed from the installed `hfrl_lib`, since a course folder has no project to build.
"""

import base64
import hashlib
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import hfrl_lib
from hfrl_lib.course.starter import sources

RELEASE = f"hfrl_lib-{hfrl_lib.__version__}"
WHEEL = f"{RELEASE}-py3-none-any.whl"


def contents() -> dict[str, bytes]:
    library, installed = Path(hfrl_lib.__file__).parent, distribution("hfrl-lib")
    own = [*library.rglob("*.py"), library / "py.typed", library / "verdict.csv"]
    paths = {path.relative_to(library): path for path in sorted(own)}
    paths |= {"course/files" / name: path for name, path in sources().items()}
    files = {f"hfrl_lib/{name.as_posix()}": path.read_bytes() for name, path in paths.items()}
    for name in ("METADATA", "WHEEL", "entry_points.txt"):
        files[f"{RELEASE}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    return files


def write_wheel(folder: Path) -> None:
    record, lines = f"{RELEASE}.dist-info/RECORD", []
    with zipfile.ZipFile(folder / WHEEL, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in contents().items():
            wheel.writestr(name, content)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            lines.append(f"{name},sha256={digest.decode()},{len(content)}\n")
        wheel.writestr(record, "".join(lines) + f"{record},,\n")
