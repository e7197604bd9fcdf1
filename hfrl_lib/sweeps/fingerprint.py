"""A digest of an object and of the code that it can reach, the same in every process.

Pickle names a class without looking inside, so it would miss an edit to an agent in a notebook.
Here the reader's code and the library's are followed as they stand in memory, through bytecode,
closures, globals and imports. An installed package counts by its version, the engine by its source.
"""

import copyreg
import dis
import hashlib
import site
import sys
import sysconfig
from collections import ChainMap
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

LRU_CACHE: Any = type(cache(print))
# Kernels change as they are compiled, so they are not followed. Their source is read at import: a
# later edit is not in the code that this process runs.
_ENGINE = [
    path.read_text("utf-8") for path in sorted(Path(__file__).parents[1].glob("_engine/**/*.py"))
]
_Seen = MutableMapping[int, tuple[object, str]]
_INSTALLED = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
# What Python files in a class or module for itself, or adds later without changing its behaviour.
_BOOKKEEPING = {
    "__annotations__", "__annotate_func__", "__builtins__", "__cached__", "__dataclass_fields__",
    "__dataclass_params__", "__dict__", "__doc__", "__file__", "__firstlineno__", "__loader__",
    "__path__", "__slotnames__", "__spec__", "__warningregistry__", "__weakref__", "_abc_impl",
}  # fmt: skip


def fingerprint(thing: object, *, strict: bool = True) -> str:
    """A hex digest that changes whenever `thing`, or code that it uses, does.

    What cannot be looked into, such as a lock, is refused if `strict`, and else counts by its type.
    """
    return _digest((thing, _ENGINE), {}, strict, 0)


def _digest(thing: Any, seen: _Seen, strict: bool, depth: int) -> str:
    """`seen` holds each object beside its digest, so that its id is not reused meanwhile."""
    if type(thing) in (type(None), type(...), bool, int, float, complex, str):
        return repr(thing)
    if type(thing) is bytes:
        return hashlib.sha256(thing).hexdigest()
    if callable(thing) and str(getattr(thing, "__module__", "")).startswith("hfrl_lib._engine"):
        return f"{thing.__module__}.{getattr(thing, '__name__', '')}"
    if id(thing) not in seen:
        seen[id(thing)] = thing, f"cycle {depth}"
        if type(thing) in (set, frozenset):  # in no fixed order, so none may affect the next
            parts = sorted(_digest(part, ChainMap({}, seen), strict, depth + 1) for part in thing)
        else:
            parts = [_digest(part, seen, strict, depth + 1) for part in _parts(thing, strict)]
        text = repr((type(thing).__name__, parts))
        seen[id(thing)] = thing, hashlib.sha256(text.encode()).hexdigest()
    return seen[id(thing)][1]


def _parts(thing: Any, strict: bool) -> list[object]:
    """The smaller things that decide how `thing` behaves."""
    if type(thing) in (list, tuple):
        return list(thing)
    if type(thing) in (dict, MappingProxyType):
        return list(thing.items())
    if type(thing) is np.ndarray and not thing.dtype.hasobject:
        return [str(thing.dtype), thing.shape, thing.tobytes()]
    if isinstance(thing, ModuleType):
        if thing.__name__ == "hfrl_lib":  # without `plots` and the like, which come once imported
            return [getattr(thing, name) for name in ("agents", *thing.__all__) if name != "sweep"]
        return [thing.__name__, _version(thing.__name__) or members(vars(thing))]
    if isinstance(thing, type):
        inside = _version(thing.__module__) or (thing.__bases__, members(vars(thing)))
        return [thing.__module__, thing.__qualname__, inside]
    if isinstance(thing, FunctionType):
        return _function_parts(thing)
    if isinstance(thing, CodeType):
        signature = thing.co_argcount, thing.co_kwonlyargcount, thing.co_flags, thing.co_varnames
        return [thing.co_code, thing.co_consts, thing.co_names, thing.co_exceptiontable, signature]
    if isinstance(thing, property):
        return [thing.fget, thing.fset]
    if isinstance(thing, cached_property):
        return [thing.func]
    if type(thing) in (staticmethod, classmethod, LRU_CACHE):
        return [thing.__wrapped__, getattr(thing, "cache_parameters", dict)()]
    if type(thing).__module__.startswith("numba.") and hasattr(thing, "__wrapped__"):
        return [thing.__wrapped__, getattr(thing, "targetoptions", None)]  # not its machine code
    try:  # what pickle would rebuild it from
        recipe = copyreg.dispatch_table.get(type(thing), lambda it: it.__reduce_ex__(4))(thing)
    except Exception as error:
        if not strict:
            return [type(thing)]
        raise TypeError(
            f"cache cannot tell when an agent that uses a {type(thing).__name__} has changed: "
            "create that inside start(), or leave out cache"
        ) from error
    if isinstance(recipe, str):  # only a name
        recipe = recipe, getattr(thing, "__dict__", None)
    return [type(thing), *(list(part) if isinstance(part, Iterator) else part for part in recipe)]


def is_followed(module_name: str) -> bool:
    """Whether a module is the reader's own, or the library's outside the engine."""
    name = module_name.partition(".")[0]
    if name in ("__main__", "hfrl_lib"):
        return not module_name.startswith("hfrl_lib._engine")
    file = getattr(sys.modules.get(module_name) or sys.modules.get(name), "__file__", None) or ""
    return name not in sys.stdlib_module_names and not file.startswith(_INSTALLED)


def _version(module_name: str) -> str | None:
    package = sys.modules.get(module_name.partition(".")[0])
    return None if is_followed(module_name) else str(getattr(package, "__version__", "installed"))


def members(namespace: Mapping[str, object]) -> dict[str, object]:
    """What was defined in a class or module."""
    names = sorted(namespace.keys() - _BOOKKEEPING)
    return {n: namespace[n] for n in names if not isinstance(namespace[n], MemberDescriptorType)}


def _function_parts(function: FunctionType) -> list[object]:
    closure = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that is not yet set
            closure.append(cell.cell_contents)
    # A decorator's wrapper borrows __module__, so ask where its globals are.
    if installed := _version(function.__globals__.get("__name__", "__main__")):
        return [function.__module__, function.__qualname__, installed, closure]
    used = list(_names_used(function.__code__, function.__globals__))
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__code__, closure, used, defaults, vars(function)]


@lru_cache(maxsize=4096)  # disassembly is most of a fingerprint's cost
def _steps(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]


def _names_used(code: CodeType, namespace: dict[str, Any]) -> Iterator[object]:
    """The globals that `code` reads and the modules that it imports, nested functions included."""
    # What the library imports late, such as pandas, serves to show results and not to find them.
    steps, ours = _steps(code), namespace.get("__name__", "").startswith("hfrl_lib.")
    for i, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield namespace.get(step.argval)
        elif step.opname == "IMPORT_NAME" and (not ours or step.argval.startswith("hfrl_lib")):
            level, names = steps[i - 2].argval, steps[i - 1].argval
            with suppress(ImportError):
                yield __import__(step.argval, namespace, None, names or (), level)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_used(constant, namespace)
