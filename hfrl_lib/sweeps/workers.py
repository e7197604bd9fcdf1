"""Send code to a worker as it stands in this process.

Pickle sends a name, which a worker looks up in its own import of the module. That import may be
older or newer than ours, and has none of the changes made since. So a worker checks what it got.
"""

import io
import pickle
import sys
import uuid
from contextlib import ExitStack, suppress
from functools import cached_property, lru_cache
from operator import getitem
from types import ModuleType
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from hfrl_lib.sweeps.fingerprint import LRU_CACHE, fingerprint, is_followed, members

_PACKED_HERE: WeakValueDictionary[str, Any] = WeakValueDictionary()


class Parcel(NamedTuple):
    label: str  # unique, so that each sweep checks its workers anew
    digest: str
    pickles: tuple[bytes, ...]  # by name, then by value


def pack(thing: object) -> Parcel:
    """`thing`, in each form that it can be pickled in."""
    import cloudpickle

    label, digest, pickles = uuid.uuid4().hex, fingerprint(thing, strict=False), []
    _PACKED_HERE[label] = thing
    for dumps in (cloudpickle.dumps, _dumps_by_value):
        with suppress(Exception):
            pickles.append(dumps(thing))
    return Parcel(label, digest, tuple(pickles))


@lru_cache(maxsize=4)
def unpack(parcel: Parcel) -> Any:
    """What was packed, or None if this process cannot rebuild it exactly."""
    if parcel.label in _PACKED_HERE:  # a thread: unpickling would rewrite the caller's classes
        return _PACKED_HERE[parcel.label]
    for pickled in parcel.pickles:
        with suppress(Exception):  # a module may be missing here, or half edited
            if fingerprint(thing := pickle.loads(pickled), strict=False) == parcel.digest:
                return thing
    return None


class _Globals:
    """Unpickles as a new module's namespace, so that the module and its functions share one."""

    def __init__(self, original: ModuleType) -> None:
        self.module = ModuleType(original.__name__)
        self.module.__package__ = original.__package__

    def __reduce__(self) -> tuple[object, ...]:
        return vars, (self.module,)


def _dumps_by_value(thing: object) -> bytes:
    """A pickle that holds the reader's modules, and not just their names."""
    import cloudpickle

    own = [
        module for name, module in sys.modules.copy().items()
        if type(module) is ModuleType and str(vars(module).get("__file__")).endswith(".py")
        and name == module.__name__ and name.partition(".")[0] != "hfrl_lib" and is_followed(name)
    ]  # fmt: skip
    namespaces = {id(vars(module)): _Globals(module) for module in own}

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            if type(part) is ModuleType and (shared := namespaces.get(id(vars(part)))):
                return getitem, ([shared.module], 0), members(vars(part))
            if type(part) is LRU_CACHE and is_followed(part.__module__):
                return _remembering, (part.__wrapped__, part.cache_parameters())
            if type(part) is cached_property:  # holds a lock before Python 3.12
                return cached_property, (part.func,), {"attrname": part.attrname}
            return super().reducer_override(part)

    with io.BytesIO() as file, ExitStack() as undo:
        for module in own:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        pickler = Pickler(file)
        pickler.globals_ref.update(namespaces)
        pickler.dump(thing)
        return file.getvalue()


def _remembering(function: Any, settings: dict[str, Any]) -> object:
    return lru_cache(**settings)(function)
