"""A folder of finished runs, one file each, named for everything that the result depends on."""

import hashlib
import os
import uuid
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

import numpy as np

from hfrl_lib._arrays import Floats
from hfrl_lib.mdp import MDP
from hfrl_lib.sweeps.fingerprint import fingerprint


class Cache:
    """The cumulative-regret curves of one sweep's runs."""

    def __init__(
        self, folder: str | os.PathLike[str], players: Mapping[str, object], mdps: dict[int, MDP]
    ) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise TypeError(f"cache must be the path of a folder, not {folder!r}")
        self._players = {name: fingerprint(player) for name, player in players.items()}
        self._mdps = {
            H: fingerprint((type(m), m.P, m.r, m.transition_rewards, m.start, H))
            for H, m in mdps.items()
        }
        self._numba = [found.version for found in metadata.distributions(name="numba")]
        self._folder = Path(folder).expanduser()
        if self._folder.is_file():
            raise ValueError(f"cache must be a folder, but {self._folder} is a file")
        self._folder.mkdir(parents=True, exist_ok=True)

    def load(self, agent: str, horizon: int, seed: int) -> Floats | None:
        """The run's curve, or None if its entry is missing or damaged."""
        path = self._path(agent, horizon, seed)
        try:
            with path.open("rb") as file, np.load(file) as entry:  # a zip: it has checksums
                return np.asarray(entry[path.stem])
        except Exception:  # damage can surface as almost any error, and the cure is the same
            return None

    def save(self, agent: str, horizon: int, seed: int, curve: Floats) -> None:
        """Write an entry whole or not at all."""
        path = self._path(agent, horizon, seed)
        draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
        with draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **{path.stem: curve})
        draft.replace(path)

    def _path(self, agent: str, horizon: int, seed: int) -> Path:
        key = repr((self._numba, self._players[agent], self._mdps[horizon], seed))
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()}.npz"
