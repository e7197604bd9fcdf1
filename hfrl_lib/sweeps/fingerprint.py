"""A digest of an object and of the code that it can reach, the same in every process.

Pickle names a class without looking inside, so it would miss an edit to an agent in a notebook.
Here the reader's code and the library's are followed as they stand in memory, through bytecode,
closures, globals and imports. An installed package counts by its version, the engine by its source.
"""

import copyreg
import dis
import gc
import hashlib
import site
import sys
import sysconfig
from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

LIBRARY = Path(__file__).parents[1]
INSTALLED = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_LRU_CACHE: Any = type(cache(print))
UNSEEN_CODE = "finds code by name as it runs, as with importlib, eval or pickle"
_LOOKUPS = {"__import__", "eval", "exec", "globals"}
_COMPILED_READERS = {"cv2", "duckdb", "h5py", "netCDF4", "polars", "pyarrow", "safetensors"}
# Read at import: a later edit is not in the code that this process runs.
_ENGINE = [path.read_text("utf-8") for path in sorted(LIBRARY.glob("_engine/**/*.py"))]
# What Python files in a class or module for itself, or adds later without changing its behaviour.
_BOOKKEEPING = {
    "__annotations__", "__annotate_func__", "__builtins__", "__cached__", "__dataclass_fields__",
    "__dataclass_params__", "__dict__", "__doc__", "__file__", "__firstlineno__", "__loader__",
    "__path__", "__slotnames__", "__spec__", "__warningregistry__", "__weakref__", "_abc_impl",
}  # fmt: skip
_Seen = MutableMapping[int, tuple[object, str]]


class Fingerprint:
    """`digest` changes with `thing` and the code that it uses. `doubts` say what it may miss."""

    def __init__(self, thing: object) -> None:
        self.doubts: set[str] = set()
        self.digest = self._digest((thing, _ENGINE), {}, 0)

    def _digest(self, thing: Any, seen: _Seen, depth: int) -> str:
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
                parts = sorted(self._digest(part, ChainMap({}, seen), depth + 1) for part in thing)
            else:
                parts = [self._digest(part, seen, depth + 1) for part in self._parts(thing)]
            text = repr((type(thing).__name__, parts))
            seen[id(thing)] = thing, hashlib.sha256(text.encode()).hexdigest()
        return seen[id(thing)][1]

    def _parts(self, thing: Any) -> list[object]:
        """The smaller things that decide how `thing` behaves."""
        if type(thing) in (list, tuple):
            return list(thing)
        if type(thing) in (dict, MappingProxyType):
            return list(thing.items())
        if type(thing) is np.ndarray and not thing.dtype.hasobject:
            return [str(thing.dtype), thing.shape, thing.tobytes()]
        if isinstance(thing, ModuleType):
            if thing.__name__ == "hfrl_lib":  # without `plots` and the like, which come on import
                return [getattr(thing, n) for n in ("agents", *thing.__all__) if n != "sweep"]
            # A pickled copy acts otherwise: it does not share its globals with its functions.
            is_original = sys.modules.get(thing.__name__) is thing
            return [thing.__name__, is_original, self._version(thing.__name__) or _members(thing)]
        if isinstance(thing, type):
            if installed := self._version(thing.__module__):
                return [thing.__module__, thing.__qualname__, installed]
            return [thing.__module__, thing.__name__, thing.__bases__, _members(thing)]
        if isinstance(thing, FunctionType):
            return self._function_parts(thing)
        if isinstance(thing, CodeType):
            kind = thing.co_argcount, thing.co_kwonlyargcount, thing.co_flags, thing.co_varnames
            return [thing.co_code, thing.co_consts, thing.co_names, thing.co_exceptiontable, kind]
        if isinstance(thing, property | cached_property | staticmethod | classmethod):
            return [getattr(thing, name, None) for name in ("fget", "fset", "func", "__wrapped__")]
        if type(thing) is _LRU_CACHE:
            # It may hold a file that was read earlier. Only the garbage collector can see in.
            in_use = thing.cache_info().currsize and is_readers(str(thing.__module__))
            held = [it for it in gc.get_referents(thing) if in_use and it is not vars(thing)]
            return [thing.__wrapped__, thing.cache_parameters(), held]
        if type(thing).__name__ == "_lru_list_elem":  # a link between those entries
            return []
        if type(thing).__module__.startswith("numba.") and hasattr(thing, "__wrapped__"):
            return [thing.__wrapped__, getattr(thing, "targetoptions", None)]  # not machine code
        try:  # what pickle would rebuild it from
            recipe = copyreg.dispatch_table.get(type(thing), lambda it: it.__reduce_ex__(4))(thing)
        except Exception:
            self.doubts.add(f"holds a {type(thing).__name__}, which cannot be looked into")
            return [type(thing)]
        if isinstance(recipe, str):  # only a name
            home = getattr(thing, "__module__", None) or "builtins"
            recipe = recipe, self._version(home), getattr(thing, "__dict__", None)
        return [type(thing), *(list(p) if isinstance(p, Iterator) else p for p in recipe)]

    def _version(self, module_name: str) -> str | None:
        """What stands for an installed module, or None for one that is followed."""
        if is_followed(module_name):
            return None
        package = module_name.partition(".")[0]
        if package in _COMPILED_READERS:
            self.doubts.add(f"uses {package}, which opens files where Python does not see it")
        return str(getattr(sys.modules.get(package), "__version__", "installed"))

    def _function_parts(self, function: FunctionType) -> list[object]:
        closure = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # a variable that is not yet set
                closure.append(cell.cell_contents)
        # A decorator's wrapper borrows __module__, so ask where its globals are.
        if installed := self._version(function.__globals__.get("__name__", "__main__")):
            return [function.__module__, function.__qualname__, installed, closure]
        used = list(self._names_used(function.__code__, function.__globals__))
        defaults = function.__defaults__, function.__kwdefaults__
        return [function.__code__, closure, used, defaults, vars(function)]

    def _names_used(self, code: CodeType, namespace: dict[str, Any]) -> Iterator[object]:
        """The globals that `code` reads and the modules that it imports."""
        # What the library imports late, such as pandas, serves to show results, not to find them.
        steps, ours = _steps(code), namespace.get("__name__", "").startswith("hfrl_lib.")
        for i, step in enumerate(steps):
            name = step.argval
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                yield namespace.get(name)
            elif step.opname == "IMPORT_NAME" and (not ours or name.startswith("hfrl_lib")):
                level, wanted = steps[i - 2].argval, steps[i - 1].argval
                with suppress(ImportError):
                    yield __import__(name, namespace, None, wanted or (), level)
        names = set(code.co_names)
        lookups = _LOOKUPS & {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
        if not ours and (lookups or "import_module" in names or {"sys", "modules"} <= names):
            self.doubts.add(UNSEEN_CODE)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield from self._names_used(constant, namespace)


def is_followed(module_name: str) -> bool:
    """Whether a module is the reader's own, or the library's outside the engine."""
    name = module_name.partition(".")[0]
    if name in ("__main__", "hfrl_lib"):
        return not module_name.startswith("hfrl_lib._engine")
    file = getattr(sys.modules.get(module_name) or sys.modules.get(name), "__file__", None) or ""
    return name not in sys.stdlib_module_names and not file.startswith(INSTALLED)


def is_readers(module_name: str) -> bool:
    """Whether a module is neither installed nor the library's."""
    return module_name.partition(".")[0] != "hfrl_lib" and is_followed(module_name)


def _members(owner: object) -> dict[str, object]:
    """What was defined in a class or module."""
    found = {name: vars(owner)[name] for name in sorted(vars(owner).keys() - _BOOKKEEPING)}
    return {name: it for name, it in found.items() if not isinstance(it, MemberDescriptorType)}


@lru_cache(maxsize=4096)  # disassembly is most of a fingerprint's cost
def _steps(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
