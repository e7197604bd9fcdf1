"""What a run reads for itself, as Python's audit hook and a few wrapped functions tell it."""

import hashlib
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from types import FrameType
from typing import Any

from hfrl_lib.sweeps.fingerprint import INSTALLED, LIBRARY, UNSEEN_CODE, is_followed, is_readers

Input = tuple[str, str, str]  # a kind, a name, and the state in which the run found it
DOUBT = "doubt"  # the kind of what cannot be checked later: its name says what the run did
UNSEEN: Input = (DOUBT, UNSEEN_CODE, "")
_UNCHECKABLE = {"os.fork", "os.system", "socket.connect", "sqlite3.connect", "subprocess.Popen"}
_UNAUDITED = [
    (os, "stat", "status"),
    *((os.path, name, "status") for name in ("exists", "isfile", "isdir")),  # Windows skips os.stat
    (os, "getcwd", "working folder"),
    (type(os.environ), "__getitem__", "variable"),
    (threading.Thread, "start", DOUBT),
]
_add_hook_once = cache(sys.addaudithook)  # a hook cannot be removed, so one serves every run
_thread, _lock, _unwrap = threading.local(), threading.Lock(), ExitStack()
_watchers: set[int] = set()  # threads, which share the wrapped functions


def state_of(kind: str, name: str) -> str:
    """How an input stands now. It is a digest, so that no secret is written to the cache."""
    state: object = None
    with suppress(OSError, ValueError):  # that it is missing is a state too
        if kind == "file" and os.path.isfile(name):
            with open(name, "rb") as file:
                state = hashlib.file_digest(file, "sha256").digest()
        elif kind == "status":  # a folder's date moves whenever anything is saved in it
            state = os.path.isdir(name) or (os.path.getsize(name), os.path.getmtime(name))
        elif kind == "folder":
            state = [(n, state_of("status", f"{name}/{n}")) for n in sorted(os.listdir(name))]
        elif kind == "working folder":
            state = os.getcwd()
        elif kind == "variable":
            state = os.environ.get(name)
    return hashlib.sha256(repr(state).encode()).hexdigest()


@contextmanager
def watching(inputs: set[Input]) -> Iterator[None]:
    """Add to `inputs` what this thread reads."""
    with _lock:
        if not _watchers:
            _add_hook_once(_audit)
            for owner, name, kind in _UNAUDITED:
                _wrap(owner, name, kind)
        _watchers.add(threading.get_ident())
    try:
        _thread.inputs = inputs
        yield
    finally:
        _thread.inputs = None
        with _lock:
            _watchers.discard(threading.get_ident())
            if not _watchers:
                _unwrap.close()


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if getattr(_thread, "inputs", None) is None:
        return
    if event in _UNCHECKABLE:
        _note(DOUBT, f"calls {event}, whose outcome cannot be checked later")
    elif event == "exec":
        file = getattr(arguments[0], "co_filename", "<string>")
        if not file.startswith(("<", *INSTALLED, f"{LIBRARY}{os.sep}")):
            _thread.inputs.add(UNSEEN)
    elif event == "pickle.find_class" and is_readers(arguments[0]):
        _note(DOUBT, UNSEEN_CODE)
    elif event == "open" and not arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        _note("file", arguments[0])
    elif event in ("os.listdir", "os.scandir"):
        _note("folder", arguments[0] or ".")


def _wrap(owner: object, name: str, kind: str) -> None:
    original = getattr(owner, name)

    def wrapped(*arguments: Any, **keywords: Any) -> Any:
        subject = arguments[-1] if arguments else keywords.get("path", "")
        _note(kind, "starts a thread" if kind == DOUBT else subject)
        return original(*arguments, **keywords)

    setattr(owner, name, wrapped)
    _unwrap.callback(setattr, owner, name, original)


def _note(kind: str, name: Any) -> None:
    inputs = getattr(_thread, "inputs", None)
    is_named = isinstance(name, str | bytes | os.PathLike)  # a descriptor was seen when opened
    if inputs is None or not is_named or _is_housekeeping(sys._getframe(2)):
        return
    _thread.inputs = None  # taking a note reads files too
    try:
        name = os.fsdecode(name)
        inputs.add((kind, name, "" if kind == DOUBT else state_of(kind, name)))
    finally:
        _thread.inputs = inputs


def _is_housekeeping(frame: FrameType | None) -> bool:
    """Whether this reading only serves to compile or import code."""
    while frame is not None and not is_followed(module := str(frame.f_globals.get("__name__"))):
        if module.startswith(("hfrl_lib._engine", "numba.")) or module == "importlib._bootstrap":
            return True
        frame = frame.f_back
    return False
