"""How numba speeds the engine up. Without it, the same functions run as they are written.

Compiled code cannot hear Ctrl-C, so a kernel returns after about `SLICE` of work. It takes arrays,
numbers and named tuples of them, and should give back only numbers: numba runs Python code to
convert anything else, and mishandles an interrupt that lands there.

An inner function is compiled again for each type of argument, and for each kind of caller: kernel,
inner or inlined. The first call is quickest when a long function meets only one of each.
"""

import gc
import hashlib
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache, wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

from hfrl_lib import _display

_P = ParamSpec("_P")
_R = TypeVar("_R")

SLICE = 100_000_000  # multiplications after which a kernel lets Python listen for Ctrl-C
COMPILED = os.environ.get("NUMBA_DISABLE_JIT", "0") in ("", "0") and bool(find_spec("numba"))
_SOURCE = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_unregistered: list[tuple[Callable[..., Any], bool]] = []
_quietly = np.errstate(all="ignore")  # compiled code is silent about overflow too
_compiler = threading.Lock()  # so that no thread compiles while another is still registering


def inner(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Let kernels call `function`. Called from Python, it stays plain Python."""
    _unregistered.append((function, False))
    return function


def inlined(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """As `inner`, for a function so hot that handing it its arrays would cost more than it does."""
    _unregistered.append((function, True))
    return function


def kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Compile `function`, with the inner functions that it calls, when Python first calls it."""
    fastest: Callable[..., Any] | None = None if COMPILED else _quietly(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal fastest
        if fastest is None:
            # Ctrl-C reaches only the main thread, so it cannot leave the compiler in pieces.
            compiling = ThreadPoolExecutor(1).submit(_compile, function, arguments)
            while not compiling.done():
                wait([compiling], timeout=0.1)  # Windows cannot interrupt an endless wait
            fastest = compiling.result()
        try:
            return fastest(*arguments)
        except SystemError as error:  # how numba reports Ctrl-C while it converts a result
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None

    return cast(Callable[_P, _R], call)


def _compile(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Callable[..., Any]:
    """Machine code for arguments of these types, from numba's disk cache if it is there."""
    try:
        import numba.extending
        from numba.core import event
    except ImportError as error:  # as when NumPy is too new for it
        _say_once(f"running slowly, since numba cannot be imported: {error}")
        return _quietly(function)

    class Notice(event.Listener):
        def on_start(self, event: object) -> None:
            _say_once("compiling the engine on first use, which can take half a minute")

        def on_end(self, event: object) -> None: ...

    options: dict[str, Any] = {"error_model": "numpy"}
    types = tuple(numba.typeof(argument) for argument in arguments)
    # numba files the code under this name, and by itself watches only the kernel's own file.
    function.__qualname__ = f"{function.__name__}_{hashlib.sha256(_SOURCE).hexdigest()[:12]}"
    with _compiler, _collecting_rarely(), event.install_listener("numba:compile", Notice()):
        while _unregistered:
            part, inline = _unregistered.pop()
            numba.extending.register_jitable(forceinline=inline, **options)(part)
        try:
            compiled: Any = numba.njit(cache=True, nogil=True, **options)(function)
            compiled.compile(types)
        except (RuntimeError, OSError):  # no folder can be written to
            compiled = numba.njit(nogil=True, **options)(function)
            compiled.compile(types)
    return cast(Callable[..., Any], compiled)


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """Compiling makes millions of objects. Searching them for garbage would take two seconds."""
    before = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@cache
def _say_once(message: str) -> None:
    """Tell the person who is waiting. A sweep's workers would each repeat it."""
    if not _display.building_book() and multiprocessing.parent_process() is None:
        print(f"hfrl_lib: {message}", file=sys.stderr, flush=True)
