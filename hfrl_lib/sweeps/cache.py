"""A folder of finished runs, one file each.

A file is named for what is known before the run: the agent, its code, the MDP and the seed. It
lists what the run went on to read, and is used only if all of that is still the same.
"""

import gzip
import hashlib
import io
import os
import pickle
import uuid
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from hfrl_lib.sweeps.fingerprint import Fingerprint
from hfrl_lib.sweeps.inputs import Input, state_of
from hfrl_lib.sweeps.playing import Columns, MDPs, Player, Run


class Cache:
    """The stored runs of one sweep."""

    def __init__(
        self, folder: str | os.PathLike[str], players: Mapping[str, Player], mdps: MDPs
    ) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise TypeError(f"cache must be the path of a folder, not {folder!r}")
        self._players = players
        self._mdps = {
            key: Fingerprint((type(m), m.P, m.r, m.transition_rewards, m.start, m.horizon)).digest
            for key, m in mdps.items()
        }
        self._numba = [found.version for found in metadata.distributions(name="numba")]
        self._state_of = cache(state_of)  # many runs read the same file
        self._folder = Path(folder).expanduser().absolute()
        if self._folder.is_file():
            raise ValueError(f"cache must be a folder, but {self._folder} is a file")
        self._folder.mkdir(parents=True, exist_ok=True)

    def load(self, run: Run) -> Columns | None:
        """The run's columns, or None if its entry is missing, damaged or out of date."""
        path = self._path(run)
        with suppress(Exception):  # damage can surface as almost any error; gzip has a checksum
            pickled = io.BytesIO(gzip.decompress(path.read_bytes()))
            columns, inputs = _DataUnpickler(pickled).load()[path.stem]
            if all(self._state_of(kind, name) == state for kind, name, state in inputs):
                return dict(columns)
        return None

    def save(self, run: Run, columns: Columns, inputs: set[Input]) -> None:
        """Write an entry whole or not at all."""
        path = self._path(run)
        draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
        with suppress(pickle.PicklingError, TypeError, AttributeError):  # a trace may hold anything
            draft.write_bytes(gzip.compress(pickle.dumps({path.stem: (columns, inputs)}, 4)))
            draft.replace(path)

    def _path(self, run: Run) -> Path:
        agent, mdp = self._players[run.agent].digest, self._mdps[run.task, run.horizon]
        key = repr((self._numba, agent, mdp, run.seed))
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()}.run"


class _DataUnpickler(pickle.Unpickler):
    """Loads only numbers, text, arrays and containers, so that a cache is safe to share."""

    def find_class(self, module: str, name: str) -> Any:
        in_numpy = module in ("numpy", "numpy._core.multiarray")
        if not (in_numpy and name in ("dtype", "ndarray", "scalar", "_reconstruct")):
            raise pickle.UnpicklingError(f"{name} is not plain data")
        return super().find_class(module, name)
