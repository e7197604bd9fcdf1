"""Get machine code for the kernels, without making anyone wait for it.

It is loaded from numba's cache on disk. If it is not there, a second process puts it there, and
ends when this one does. `python -m hfrl_lib._engine.compiler` fills the cache in advance.
"""

import atexit
import gc
import hashlib
import os
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args, get_type_hints

import numpy as np

from hfrl_lib._engine import jit

WORTH_FINISHING = 10.0  # seconds lost to plain Python, after which an exit waits for the helper
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_FOLDER = Path(__file__).parent
_EDITION = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(_FOLDER.rglob("*.py"))))).hexdigest()
_usable = os.environ.get("NUMBA_DISABLE_JIT", "0") in ("", "0") and bool(find_spec("numba"))
_helper: subprocess.Popen[bytes] | None = None
_loading = threading.Lock()
_seconds_lost = 0.0


class _NotCached(Exception):
    """numba was about to compile."""


def load_what_is_ready(seconds_lost: float = 0.0) -> None:
    """Give each kernel its machine code if that is cached, and have the rest compiled."""
    global _seconds_lost
    _seconds_lost += seconds_lost
    if _usable:
        # Ctrl-C reaches only the main thread, so it cannot leave numba half imported.
        loading = ThreadPoolExecutor(1).submit(_load)
        while not loading.done():
            wait([loading], timeout=0.1)  # Windows cannot interrupt an endless wait
        loading.result()


def _load() -> None:
    global _usable, _helper
    with _loading:
        try:
            import numba
        except ImportError as error:  # as when NumPy is too new for it
            _usable = False
            warnings.warn(f"running slowly, since numba cannot be imported: {error}", stacklevel=1)
            return
        helper_has_ended = _helper is not None and _helper.poll() is not None
        for kernel in (kernel for kernel in jit.KERNELS if kernel.compiled is None):
            with suppress(Exception):  # not cached, or the file is damaged: the helper mends both
                kernel.compiled = _cached(kernel)
            if kernel.compiled is None and helper_has_ended:  # no folder can be written to
                uncached: Any = numba.njit(nogil=True, **_OPTIONS)(kernel.function)
                kernel.compiled = uncached.compile(_signature(kernel))
        if _helper is None and not all(kernel.compiled for kernel in jit.KERNELS):
            _helper = _start_helper()


def _cached(kernel: jit.Kernel) -> Callable[..., Any]:
    from numba.core import event

    class Refuse(event.Listener):
        def on_start(self, started: Any) -> None:
            if started.data["dispatcher"] is dispatcher:
                raise _NotCached

        def on_end(self, ended: Any) -> None: ...

    dispatcher = _dispatcher(kernel)
    with event.install_listener("numba:compile", Refuse()):
        machine_code: Callable[..., Any] = dispatcher.compile(_signature(kernel))
    return machine_code


def _start_helper() -> subprocess.Popen[bytes]:
    helper = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, "--until-input-ends"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
        start_new_session=True,  # out of the reach of Ctrl-C
    )  # fmt: skip

    @atexit.register
    def stop(owner: int = os.getpid()) -> None:
        if os.getpid() != owner:
            return
        # Otherwise a script that is slow, but quicker than the compiler, would be slow every time.
        if _seconds_lost > WORTH_FINISHING and helper.poll() is None:
            print("hfrl_lib: compiling, to be quick next time. Ctrl-C skips it", file=sys.stderr)
            with suppress(KeyboardInterrupt):
                helper.wait()
        helper.kill()
        helper.communicate()

    return helper


@cache
def _dispatcher(kernel: jit.Kernel) -> Any:
    import numba

    _teach_numba()
    # numba files the code under this name, and by itself watches only the kernel's own file.
    kernel.function.__qualname__ = f"{kernel.function.__name__}_{_EDITION[:12]}"
    return numba.njit(cache=True, nogil=True, **_OPTIONS)(kernel.function)


def _signature(kernel: jit.Kernel) -> tuple[Any, ...]:
    hints = get_type_hints(kernel.function, include_extras=True)
    return tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")


def _numba_type(hint: Any) -> Any:
    import numba

    if hint in (int, float, bool):
        return numba.typeof(hint())
    if hasattr(hint, "_fields"):
        fields = get_type_hints(hint, include_extras=True).values()
        return numba.types.BaseTuple.from_types(list(map(_numba_type, fields)), hint)
    _, dtype, ndim = get_args(hint)
    return numba.typeof(np.empty((0,) * ndim, dtype))


@cache
def _teach_numba() -> None:
    """Tell numba of the inner functions, and what `jit`'s helpers are in machine code."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils
    from numba.extending import intrinsic, overload, register_jitable

    def check_signals(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python, returns_int = context.get_python_api(builder), ir.FunctionType(ir.IntType(32), [])
        check = cgutils.get_or_insert_function(builder.module, returns_int, "PyErr_CheckSignals")
        lock = python.gil_ensure()
        raised = builder.call(check, [])
        python.gil_release(lock)
        with builder.if_then(cgutils.is_not_null(builder, raised)):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    hear: Any = intrinsic(lambda typing_context: (types.none(), check_signals))
    compiled_forms: dict[Any, Any] = {
        jit.listen: lambda: lambda: hear(),
        jit.word: lambda n: lambda n: np.uint64(n),
        jit.floats: lambda n: lambda n: np.zeros(n),
        jit.ints: lambda n: lambda n: np.zeros(n, np.int64),
        jit.unset_ints: lambda n: lambda n: np.empty(n, np.int64),
        jit.float_rows: lambda n, width: lambda n, width: np.zeros((n, width)),
        jit.int_rows: lambda n, width: lambda n, width: np.zeros((n, width), np.int64),
    }
    for helper, compiled_form in compiled_forms.items():
        overload(helper, jit_options={"error_model": "numpy"})(compiled_form)
    for function, options in jit.INNER:
        register_jitable(**options, **_OPTIONS)(function)


def compile_all() -> None:
    """Fill the cache. Of several processes that try at once, one does it and the others wait."""
    from filelock import FileLock

    with FileLock(Path(_dispatcher(jit.KERNELS[0]).stats.cache_path, "compiling.lock")):
        # The planner takes longest, so it comes last.
        for kernel in sorted(
            jit.KERNELS, key=lambda kernel: ".plan." in kernel.function.__module__
        ):
            try:
                _dispatcher(kernel).compile(_signature(kernel))
            except Exception:  # a damaged file, as a full disk leaves
                _dispatcher(kernel).recompile()  # this forgets what is cached
                _dispatcher(kernel).compile(_signature(kernel))


def _end_with_input() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the process that started this one is gone
    os._exit(0)


if __name__ == "__main__":
    if "--until-input-ends" in sys.argv:
        threading.Thread(target=_end_with_input, daemon=True).start()
    gc.disable()  # compiling makes millions of objects, and searching them takes seconds
    compile_all()
