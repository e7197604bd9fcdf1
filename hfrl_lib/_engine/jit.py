"""How one source serves as plain Python and as machine code, with the same results to the bit.

A `kernel` runs as it is written until `compiler` has machine code for it. In plain Python its
arrays are lists and memoryviews, which are several times as quick to index as NumPy's. So kernels
write `x[i][j]`, get their work space from `floats` and its like, and never divide by zero.

A kernel returns only numbers, and must be safe to begin again: that is how a long call changes over
to machine code.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any, ParamSpec, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from hfrl_lib._arrays import Floats, Ints

_P = ParamSpec("_P")
_R = TypeVar("_R")
_F = TypeVar("_F", bound=Callable[..., Any])

# What kernels take. These annotations are their signatures, and the arrays must be in C order.
Vector = Annotated[Floats, "float64", 1]
Matrix = Annotated[Floats, "float64", 2]
Tensor = Annotated[Floats, "float64", 3]
IntVector = Annotated[Ints, "int64", 1]
IndexVector = Annotated[NDArray[np.uint32], "uint32", 1]
IntMatrix = Annotated[Ints, "int64", 2]

PATIENCE = 0.1  # seconds of plain Python between looks for machine code
LEAST_CALL = 0.002  # what a call counts as, so that a session of small calls compiles too

INNER: list[tuple[Callable[..., Any], dict[str, Any]]] = []  # each with its options for numba
KERNELS: list["Kernel"] = []


@dataclass
class _Wait(threading.local):
    """A thread's time in plain Python."""

    running: "Kernel | None" = None
    since: float = 0.0  # when the running kernel's time was last counted
    seconds: float = 0.0  # since the last look for machine code


_wait = _Wait()


class Kernel:
    """A function, and its machine code once there is some."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.compiled: Callable[..., Any] | None = None


class _BeginAgain(Exception):
    """The kernel that is running now has machine code."""


def _registrar(**options: Any) -> Callable[[_F], _F]:
    def register(function: _F) -> _F:
        INNER.append((function, options))
        return function

    return register


# Kernels can call functions that have one of these decorators.
inner = _registrar(_nrt=False)  # it makes no arrays and returns none, so counts no references
hot = _registrar(_nrt=False, forceinline=True)  # the same, if passing its arrays would outweigh it
allocating = _registrar(_nrt=True)  # it makes arrays, so `inner` and `hot` functions cannot call it


def kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Let Python call `function` with NumPy arrays, in the fastest form that is ready."""
    KERNELS.append(this := Kernel(function))
    as_written = this.function

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if this.compiled is None:
            _wait.running, _wait.since = this, time.perf_counter() - LEAST_CALL
            try:
                listen()
                result = as_written(*map(plain, arguments))
                _wait.seconds += time.perf_counter() - _wait.since
                return result
            except _BeginAgain:
                assert this.compiled is not None
            finally:
                _wait.running = None
        return this.compiled(*arguments)

    return cast(Callable[_P, _R], call)


def plain(argument: Any) -> Any:
    """An argument in the form that plain Python indexes fastest. Writing to it still shows."""
    if isinstance(argument, np.ndarray):
        array = argument if argument.flags.aligned else argument.copy()  # an unpickled input
        return array.data if array.ndim == 1 else [plain(row) for row in array]
    if isinstance(argument, tuple):
        return type(argument)(*map(plain, argument))
    return argument


def listen() -> None:
    """In machine code, hear Ctrl-C. Plain Python hears it anyway, and looks for machine code."""
    now = time.perf_counter()
    _wait.seconds, _wait.since = _wait.seconds + now - _wait.since, now
    if _wait.running is not None and _wait.seconds >= PATIENCE:
        from hfrl_lib._engine import compiler

        compiler.load_what_is_ready(_wait.seconds)
        _wait.seconds, _wait.since = 0.0, time.perf_counter()
        if _wait.running.compiled is not None:
            raise _BeginAgain


@inner
def heed(turn: int, cost: int) -> None:
    """In a loop whose turns each take about `cost` multiplications, `listen` now and then."""
    if (turn + 1) * cost >> 21 != turn * cost >> 21:
        listen()


def floats(n: int) -> Vector:
    """Zeros, (n,)."""
    return cast(Vector, [0.0] * n)


def float_rows(n: int, width: int) -> Matrix:
    """Zeros, (n, width)."""
    return cast(Matrix, [[0.0] * width for _ in range(n)])


def ints(n: int) -> IntVector:
    """Zeros, (n,)."""
    return cast(IntVector, [0] * n)


def unset_ints(n: int) -> IntVector:
    """Any numbers at all, (n,)."""
    return ints(n)


def int_rows(n: int, width: int) -> IntMatrix:
    """Zeros, (n, width)."""
    return cast(IntMatrix, [[0] * width for _ in range(n)])


def word(n: int) -> int:
    """n modulo 2⁶⁴."""
    return n & 0xFFFF_FFFF_FFFF_FFFF
