"""Share runs among joblib's workers, and accept only what this process would have found.

A worker's modules and files may differ from ours. So it checks its code, and we check what it read.
"""

import pickle
import sys
import traceback
import warnings
from collections.abc import Generator, Mapping
from contextlib import ExitStack, closing, suppress
from functools import cache, lru_cache
from types import ModuleType
from weakref import WeakValueDictionary

from hfrl_lib.mdp import MDP
from hfrl_lib.planning import solve
from hfrl_lib.sweeps.fingerprint import is_readers
from hfrl_lib.sweeps.inputs import DOUBT, UNSEEN, state_of
from hfrl_lib.sweeps.playing import MDPs, Outcome, Player, Run

_ORIGINALS: WeakValueDictionary[tuple[str, str], Player] = WeakValueDictionary()


def play_in_workers(
    runs: list[Run], players: Mapping[str, Player], mdps: MDPs, n_workers: int
) -> Generator[tuple[Run, Outcome], None, None]:
    """The outcome of each run that a worker could play, as soon as it is known."""
    from joblib import Parallel, delayed, parallel

    backend, _ = parallel.get_active_backend()
    if type(backend) is parallel.MultiprocessingBackend:
        backend = "loky"  # also local processes, but they hand over each result as it comes
    pool = Parallel(
        n_workers, backend, return_as="generator_unordered", batch_size=1, max_nbytes=None
    )
    solve(MDP([[[1]]], [[0]], 1))  # warm the engine here, where its notice is seen, for all
    _ORIGINALS.update({(player.sweep_id, player.digest): player for player in players.values()})
    sent = {name: (p.sweep_id, p.digest, _pickles(p.play)) for name, p in players.items()}
    unfit = {name for name, player in players.items() if UNSEEN in player.inputs}
    waiting, state_here = dict(enumerate(runs)), cache(state_of)
    jobs = (
        delayed(_play_in_worker)(i, sent[run.agent], mdps[run.task, run.horizon], run.seed)
        for i, run in enumerate(runs)
        if run.agent not in unfit
    )
    try:
        with warnings.catch_warnings(), closing(pool(jobs)) as outcomes:
            # joblib remarks on the runs that a failure cancels.
            warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")
            for i, outcome in outcomes:
                run = waiting.pop(i)
                if outcome and all(k == DOUBT or state_here(k, n) == s for k, n, s in outcome[1]):
                    yield run, outcome
                else:
                    unfit.add(run.agent)
    except Exception as error:  # a worker died, and cannot say what it was playing
        suspects = [str(run) for run in waiting.values() if run.agent not in unfit][:n_workers]
        raise RuntimeError(f"a worker was lost, playing {' or '.join(suspects)}") from error


def _pickles(thing: object) -> tuple[bytes, ...]:
    """`thing` with the reader's modules by name, and then by value, as far as each is possible."""
    import cloudpickle

    pickles = []
    with suppress(Exception):
        pickles.append(cloudpickle.dumps(thing))
    with suppress(Exception), ExitStack() as undo:
        for name in sys.modules.keys() - cloudpickle.list_registry_pickle_by_value():
            module = sys.modules[name]
            if type(module) is ModuleType and module.__name__ == name and is_readers(name):
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        pickles.append(cloudpickle.dumps(thing))
    return tuple(pickles)


@lru_cache(maxsize=4)
def _rebuilt(sweep_id: str, digest: str, pickles: tuple[bytes, ...]) -> Player | None:
    """The caller's player, or None if this process cannot rebuild it exactly."""
    if (sweep_id, digest) in _ORIGINALS:  # a thread: unpickling would rewrite the caller's classes
        return _ORIGINALS[sweep_id, digest]
    for pickled in pickles:
        with suppress(Exception):  # a module may be missing here, or half edited
            if (player := Player(pickle.loads(pickled), sweep_id)).digest == digest:
                return player
    return None


def _play_in_worker(
    index: int, sent: tuple[str, str, tuple[bytes, ...]], mdp: MDP, seed: int
) -> tuple[int, Outcome | None]:
    if (player := _rebuilt(*sent)) is not None:
        result, inputs = player(mdp, seed)
        if isinstance(result, Exception):  # a pickle loses the traceback
            result.add_note("".join(traceback.format_tb(result.__traceback__)))
        if UNSEEN not in inputs:
            with suppress(Exception):  # not every error or note survives the journey
                return index, (pickle.loads(pickle.dumps(result)), inputs)
    return index, None
