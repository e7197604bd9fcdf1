"""Start one side of a notebook's run in a sandbox made by bubblewrap.

It sees this Python and the system's programs, read-only, and a small disk of its own that holds the
assignment's data files. It has no network, no variable of ours, and no process but its own.
"""

import os
import shutil
import site
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import hfrl_lib
from hfrl_lib.course.errors import CourseError

DISK_BYTES = 200 * 10**6
HOME = "/tmp"
_PARTS_OF_A_PREFIX = (
    "bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "pyvenv.cfg",
)  # fmt: skip
_ENVIRONMENT = {
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "OPENBLAS_NUM_THREADS": "1",  # the other cores are for other students
    "OMP_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",  # so that a rerun gives the same score
    "PYTHONUTF8": "1",
}
_HOW_TO_GET_ONE = {
    "linux": "Install bubblewrap 0.8 or later: sudo apt install bubblewrap, sudo dnf install "
    "bubblewrap, or conda install -c conda-forge bubblewrap. It needs user namespaces, which a "
    "container or Ubuntu's AppArmor may forbid: see the book's teaching page.",
    "win32": "On Windows, grade inside WSL 2 (wsl --install), with sudo apt install bubblewrap.",
    "darwin": "On macOS, grade in a Linux virtual machine, such as Lima's (brew install lima), "
    "with sudo apt install bubblewrap.",
}


def start(
    arguments: list[str], data: Path, hidden: Path, sandboxed: bool
) -> subprocess.Popen[bytes]:
    """Run Python with `arguments` among the files of `data`. It never sees the folder `hidden`."""
    command, environment = [sys.executable, "-P", *arguments], os.environ | _ENVIRONMENT
    if sandboxed:
        command = [*_bubblewrap(data, hidden), *command]
        path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
        packages = [str(Path(hfrl_lib.__file__).parents[1]), *_user_packages()]
        environment = _ENVIRONMENT | {"HOME": HOME, "PATH": path, "PYTHONPATH": ":".join(packages)}
    return subprocess.Popen(
        command, cwd=data, env=environment, start_new_session=True,
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
    )  # fmt: skip


def require(data: Path, hidden: Path) -> None:
    """Refuse to go on unless a sandbox can be made. `data` is an empty folder."""
    cause = "bubblewrap is not installed"
    if shutil.which("bwrap"):
        trial = start(["-c", "pass"], data, hidden, sandboxed=True)
        said = trial.communicate()[1].decode(errors="replace").strip()
        if trial.returncode == 0:
            return
        cause = said or "bubblewrap failed"
    advice = _HOW_TO_GET_ONE.get(sys.platform, "Grade on Linux, with bubblewrap.")
    raise CourseError(
        f"students' code runs only in a sandbox, and none can be made here ({cause}). {advice} "
        f"On a machine that you will throw away, you can say --no-sandbox."
    )


def _user_packages() -> list[str]:
    return [site.getusersitepackages()] if site.ENABLE_USER_SITE else []


def _readable() -> Iterator[Path]:
    """Only a prefix's usual parts, since the rest of that folder may be the instructor's."""
    interpreter = Path(getattr(sys, "_base_executable", sys.executable))
    prefixes = map(Path, ["/", "/usr", "/usr/local", sys.base_prefix, sys.prefix])
    for prefix in [*prefixes, interpreter.parents[1], interpreter.resolve().parents[1]]:
        if prefix not in (Path.home(), Path.home() / ".local"):
            yield from (prefix / part for part in _PARTS_OF_A_PREFIX)
    yield from map(Path, [sys.executable, *site.getsitepackages(), *_user_packages()])
    yield from map(Path, ["/etc/ld.so.cache", "/etc/alternatives", "/etc/matplotlibrc"])
    yield Path(hfrl_lib.__file__).parent


def _bubblewrap(data: Path, hidden: Path) -> list[str]:
    options: list[object] = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--unshare-user"]
    options += ["--disable-userns", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]
    options += ["--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"]
    for disk in (HOME, "/dev/shm"):
        options += ["--size", DISK_BYTES // 2, "--tmpfs", disk]
    shown: list[Path] = []
    for path in filter(Path.exists, sorted(set(_readable()))):
        if not any(map(path.is_relative_to, shown)):
            shown.append(path)
            options += ["--ro-bind", path, path]
    # matplotlib would spend seconds in every run on listing the fonts.
    for path in (hidden, Path("/usr/share/fonts")):
        if path.exists() and any(map(path.is_relative_to, shown)):
            options += ["--tmpfs", path, "--remount-ro", path]
    options += ["--dir", f"{HOME}/work", "--chdir", f"{HOME}/work"]
    for path in data.iterdir():
        options += ["--ro-bind", path, f"{HOME}/work/{path.name}"]
    for path_inside in ("/", "/dev", "/proc"):
        options += ["--remount-ro", path_inside]
    return [*map(str, options), "--"]
