"""How one source serves as plain Python and as machine code, with the same results to the bit.

A `kernel` runs as it is written until `compiler` has machine code for it. In plain Python its
arrays are lists and memoryviews, which are several times as quick to index as NumPy's. So kernels
write `x[i][j]`, get their work space from `floats` and its like, and never divide by zero.

A kernel returns only numbers, and must be safe to begin again: that is how a long call changes over
to machine code.
"""

import time
from collections.abc import Callable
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
_waited = 0.0
_running: tuple["Kernel", float] | None = None  # in plain Python, and since when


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

    @wraps(function)
    def call(*arguments: Any) -> Any:
        global _running
        if this.compiled is None:
            _running = this, time.perf_counter()
            try:
                _look_for_machine_code(LEAST_CALL)
                result = function(*map(plain, arguments))
                _count_wait()
                return result
            except _BeginAgain:
                assert this.compiled is not None
            finally:
                _running = None
        return this.compiled(*arguments)

    return cast(Callable[_P, _R], call)


def plain(argument: Any) -> Any:
    """An argument in the form that plain Python indexes fastest. Writing to it still shows."""
    if isinstance(argument, np.ndarray):
        return argument.data if argument.ndim == 1 else [plain(row) for row in argument]
    if isinstance(argument, tuple):
        return type(argument)(*map(plain, argument))
    return argument


def _count_wait() -> None:
    global _running, _waited
    if _running is not None:
        (this, since), now = _running, time.perf_counter()
        _running, _waited = (this, now), _waited + now - since


def _look_for_machine_code(extra_wait: float) -> None:
    global _waited
    _waited += extra_wait
    if _waited >= PATIENCE and _running is not None:
        from hfrl_lib._engine import compiler

        this, _waited = _running[0], 0.0
        compiler.load_what_is_ready()
        if this.compiled is not None:
            raise _BeginAgain


def listen() -> None:
    """In machine code, hear Ctrl-C. Plain Python hears it anyway, and looks for machine code."""
    _count_wait()
    _look_for_machine_code(0.0)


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
