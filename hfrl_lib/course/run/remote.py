"""How the tests use what a student defined in another process.

The tests may send anything, as a pickle. The student's side is not trusted, so it answers in JSON.
Plain data come as a copy, and any other object stays there, with a `Remote` to stand for it.
"""

import base64
import builtins
import copy
import io
import operator
import pickle
from collections import namedtuple
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import cloudpickle
import numpy as np

_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_FROM_TEXT: dict[str, Any] = {kind.__name__: kind for kind in (complex, Fraction, Decimal)}
_COPIED_BACK = (np.ndarray, list, dict, set)  # arguments that a test may expect to have changed


class CellTimeoutError(BaseException):
    """`except Exception` in a student's loop does not catch it."""


class Objects:
    """The student's side. Object 0 is their notebook's names."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.kept: list[Any] = [names]

    def answer(self, question: str) -> dict[str, Any]:
        class Reader(pickle.Unpickler):
            persistent_load = self.kept.__getitem__

        function, given, named = Reader(io.BytesIO(base64.b64decode(question))).load()
        mutable = {i: x for i, x in enumerate(given) if isinstance(x, _COPIED_BACK)}
        mutable = {i: x for i, x in mutable.items() if not any(x is kept for kept in self.kept)}
        before = {i: self.encoded(x, keep=False) for i, x in mutable.items()}
        value = self.encoded(function(*given, **named))
        changed = {i: x for i, x in mutable.items() if self.encoded(x, keep=False) != before[i]}
        return {"value": value, "changed": self.encoded(changed)}

    def encoded(self, value: Any, keep: bool = True) -> Any:
        def each(values: Any) -> list[Any]:
            return [self.encoded(x, keep) for x in values]

        if isinstance(value, np.ndarray | np.generic):
            if value.dtype.hasobject:
                return ["objects", each(value.flat), value.shape]
            np.save(file := io.BytesIO(), np.asarray(value), allow_pickle=False)
            return ["array", base64.b64encode(file.getvalue()).decode(), np.isscalar(value)]
        if value is None or isinstance(value, bool | float | str):
            return value
        if isinstance(value, int):
            return ["int", hex(value)]  # Python will not write a very long one in decimal
        if isinstance(value, bytes):
            return ["bytes", value.hex()]
        if isinstance(value, dict):
            return ["dict", each(value), each(value.values())]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return ["namedtuple", each(value), value._fields]
        for name, kind in _COLLECTIONS.items():
            if isinstance(value, kind):
                return [name, each(value)]
        for name, kind in _FROM_TEXT.items():
            if isinstance(value, kind):
                return [name, str(value)]
        self.kept += [value] * keep
        return ["remote", len(self.kept) - 1 if keep else id(value)]


class Student:
    """The tests' side. `ask` takes a question to the student's process, and brings its reply."""

    def __init__(self, ask: Callable[[str], Any]) -> None:
        self._ask = ask
        self.names: Any = Remote(self, 0)

    def call(self, function: Any, /, *given: Any, **named: Any) -> Any:
        class Writer(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, value: Any) -> int | None:
                return value._number if isinstance(value, Remote) else None

        Writer(file := io.BytesIO()).dump((function, given, named))
        reply = self._ask(base64.b64encode(file.getvalue()).decode())
        if "error" in reply:
            raise _exception(*reply["error"])
        for place, new in self._decoded(reply["changed"]).items():
            _overwrite(given[place], new)
        return self._decoded(reply["value"])

    def _decoded(self, data: Any) -> Any:
        if not isinstance(data, list):
            return data
        kind, content, *more = data
        if kind == "array":
            array = np.load(io.BytesIO(base64.b64decode(content)), allow_pickle=False)
            return array[()] if more[0] else array
        if kind in _FROM_TEXT:
            return _FROM_TEXT[kind](content)
        if kind in ("int", "bytes"):
            return int(content, 16) if kind == "int" else bytes.fromhex(content)
        if kind == "remote":
            return Remote(self, int(content))
        values = list(map(self._decoded, content))
        if kind == "objects":
            return np.fromiter(values, object, len(values)).reshape(more[0])
        if kind == "dict":
            return dict(zip(values, map(self._decoded, more[0]), strict=True))
        if kind == "namedtuple":
            return namedtuple("Answer", more[0], rename=True)(*values)
        return _COLLECTIONS[kind](values)


class Remote:
    """An object of the student's. It equals no value of the tests', whatever it would claim."""

    def __init__(self, student: Student, number: int) -> None:
        vars(self).update(_student=student, _number=number)

    def __call__(self, /, *given: Any, **named: Any) -> Any:
        return self._student.call(self, *given, **named)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__array"):  # NumPy would take the answer for an address in memory
            raise AttributeError(name)
        return self._student.call(getattr, self, name)

    def __eq__(self, other: object) -> Any:
        return isinstance(other, Remote) and self._student.call(operator.eq, self, other)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        array = self._student.call(np.asarray, self, dtype)
        return array if isinstance(array, np.ndarray) else None

    def __instancecheck__(self, other: object) -> bool:
        return bool(self._student.call(isinstance, other, self))

    def __deepcopy__(self, memo: object) -> Any:
        return self._student.call(copy.deepcopy, self)


def _forwarded(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *given: self._student.call(function, self, *given)


for _function in (
    setattr, len, iter, next, bool, int, float, str, repr, hash, operator.getitem,
    operator.setitem, operator.contains, operator.index,
):  # fmt: skip
    setattr(Remote, f"__{_function.__name__}__", _forwarded(_function))


def described(error: BaseException) -> list[str]:
    """For `_exception`: its name, its nearest built-in kind, and its message."""
    kind = next(x.__name__ for x in type(error).__mro__ if x.__module__ == "builtins")
    return [type(error).__name__, kind, str(error)]


def _exception(name: str, kind: str, message: str) -> BaseException:
    """One that a test can catch as it would the original, and that cannot end the tests."""
    if name == CellTimeoutError.__name__:
        return CellTimeoutError()
    base: Any = getattr(builtins, kind, None)
    usable = isinstance(base, type) and issubclass(base, Exception)
    namesake: type[Exception] = type(name, (base if usable else Exception,), {})
    return namesake.__new__(namesake, message)


def _overwrite(old: Any, new: Any) -> None:
    if isinstance(old, np.ndarray):
        old[...] = new
    elif isinstance(old, list):
        old[:] = new
    elif isinstance(old, dict | set):
        old.clear()
        old.update(new)
