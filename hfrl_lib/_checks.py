"""The library's limits, and checks that turn what people type into what the kernels need."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hfrl_lib._arrays import Bools, Floats, Ints

MAX_STATES = 2_000
MAX_ACTIONS = 1_000
MAX_ENTRIES = 25_000_000  # in any one table: S·A·S for a model, rules·S for a policy
MAX_HORIZON = 10**12  # beyond it, fast-mixing chains lose accuracy in double precision
MAX_EPISODES = 10**7
MAX_STEPS = 2**63 - 1  # K·H, so that counts fit in 64 bits
LEAST_FAILURE = 1e-100

FORBIDDEN = (
    "To forbid action a in state s, make it a copy of an allowed action b: "
    "P[s, a] = P[s, b] and r[s, a] = r[s, b]"
)


def whole(value: object, name: str, least: int = 0, most: float = math.inf) -> int:
    """`value` as an int. Floats such as 1e6, or an entry of `np.logspace`, are whole numbers."""
    if type(value) is int and least <= value <= most:  # the usual case, several times an episode
        return value
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number: Any = value
    if not isinstance(value, numbers.Integral):
        if not math.isfinite(number) or not math.isclose(number, round(number), rel_tol=1e-14):
            raise ValueError(f"{name} must be a whole number, not {value}: round it first")
        number = round(number)
    if not least <= number <= most:
        allowed = f"at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
        raise ValueError(f"{name} must be {allowed}, not {number:,}")
    return int(number)


def real(value: object, name: str, least: float = 0.0, most: float = 1e100) -> float:
    """`value` as a float from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not least <= float(value) <= most:
        raise ValueError(f"{name} must be from {least:g} to {most:g}, not {value}")
    return float(value)


def flag(value: object, name: str) -> bool:
    """Refuse anything but True or False: the text "False" would count as true."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def failure_probability(delta: object) -> float:
    """The papers' δ."""
    value = real(delta, "delta", -math.inf, math.inf)
    if not 1e-300 < value < 1:
        raise ValueError(f"delta is a failure probability, strictly between 0 and 1, not {delta}")
    return value


def failure(chance: object) -> float:
    """A total chance of failure. It is divided among many events, so it has a higher floor."""
    value = real(chance, "failure", -math.inf, math.inf)
    if not LEAST_FAILURE <= value < 1:
        raise ValueError(f"failure is a probability, from {LEAST_FAILURE} to below 1, not {chance}")
    return value


def generator(seed: object) -> np.random.Generator:
    """A generator of the caller's own, or a new one from a whole number."""
    if isinstance(seed, np.random.Generator):
        return seed
    return np.random.default_rng(whole(seed, "seed"))


def sizes(n_states: object, n_actions: object) -> tuple[int, int]:
    """S and A, within the limits."""
    S = whole(n_states, "the number of states", 1, MAX_STATES)
    A = whole(n_actions, "the number of actions", 1, MAX_ACTIONS)
    if S * A * S > MAX_ENTRIES:
        raise ValueError(
            f"{S:,} states and {A:,} actions make {S * A * S:,} transitions, and the limit is "
            f"{MAX_ENTRIES:,}: use fewer states or actions"
        )
    return S, A


def numeric(value: ArrayLike, name: str) -> NDArray[Any]:
    """`value` as an array of numbers, not yet copied, so that its size can be checked first."""
    if type(value) is not np.ndarray or value.dtype == object:
        _require_dense(value, name)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is ragged: give all its rows the same length") from error
    if array.dtype.kind == "O" and all(isinstance(x, numbers.Real) for x in array.flat):
        return array.astype(float)  # fractions
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be an array or nested list of real numbers")
    return array


def _require_dense(value: Any, name: str) -> None:
    """Refuse what NumPy would misread: a sparse array, several of them, or a masked array."""
    several = isinstance(value, list | tuple | np.ndarray) and getattr(value, "ndim", 1) > 0
    if several and any(hasattr(part, "todense") for part in value):
        raise TypeError(
            f"{name} holds sparse matrices, and must be one dense array. With a matrix (S, S) for "
            f"each action, pass np.stack([m.toarray() for m in {name}], axis=1). With a matrix "
            "(A, S) for each state, use axis=0"
        )
    if hasattr(value, "todense"):
        raise TypeError(
            f"{name} is sparse, and must be a dense array: pass np.asarray({name}.todense()). "
            "If it has a row for each pair (s, a), also reshape it to (S, A, S)"
        )
    if isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False)):
        raise ValueError(f"{name} has masked entries: fill them in. {FORBIDDEN}")


def place(name: str, wrong: Bools) -> tuple[str, tuple[int, ...]]:
    """The first True entry of `wrong`, written as `P[2, 0]`, and its index."""
    index = tuple(int(i) for i in np.unravel_index(np.argmax(wrong), wrong.shape))
    return (f"{name}[{', '.join(map(str, index))}]" if index else name), index


def within(array: Floats, least: float) -> bool:
    """Whether every entry is from `least` to 1e100."""
    # argmin finds NaN too, and on a small array takes a fifth of the time of min.
    return (
        not array.size or least <= array.item(array.argmin()) <= array.item(array.argmax()) <= 1e100
    )


def finite(array: NDArray[Any], name: str, least: float = -1e100) -> Floats:
    """A float64 copy of `array`, whose entries must be finite and at least `least`."""
    copy = np.array(array, dtype=float, order="C")
    if not within(copy, least):
        where, index = place(name, ~((copy >= least) & (copy <= 1e100)))
        kind = "finite and not negative" if least == 0 else "finite"
        remedy = f". {FORBIDDEN}" if name in ("P", "r") and not math.isfinite(copy[index]) else ""
        raise ValueError(
            f"{where} is {copy[index]}: entries must be {kind} (up to 1e100 in size){remedy}"
        )
    return copy


def _row_tolerance(array: NDArray[Any]) -> float:
    """How far from 1 rounding can take a row's sum. Lists often hold former float32 numbers."""
    return 2e-3 if array.dtype == np.float16 else 1e-6


def distributions(array: NDArray[Any], name: str) -> Floats:
    """A copy of `array` whose last axis sums to 1 exactly enough not to leak in 10¹² steps."""
    rows = finite(array, name, least=0)
    totals = rows.sum(axis=-1)
    wrong = np.abs(totals - 1) > _row_tolerance(array)
    if wrong.any():
        where, index = place(name, wrong)
        remedy = "divide it by its sum" if totals[index] else _filling(rows.ndim, name)
        raise ValueError(f"{where} sums to {totals[index]:.9g}, not 1: {remedy}")
    rows /= totals[..., None]
    return rows


def _filling(ndim: int, name: str) -> str:
    """What to do about a row of zeros in a start (S,), a rule (S, A) or a model (S, A, S)."""
    if ndim == 1:
        return "give at least one state a probability"
    if ndim == 2:
        return "every state needs an action, even a final one, so put a 1 anywhere in that row"
    return "give a final state a self-loop" + (f". {FORBIDDEN}" if name == "P" else "")


def transitions(P: ArrayLike, name: str = "P") -> Floats:
    """A checked copy of P[s, a, s′]."""
    array = numeric(P, name)
    if array.ndim != 3 or array.shape[0] != array.shape[2]:
        hint = ""
        if array.ndim == 3 and array.shape[1] == array.shape[2]:
            hint = f". If that is pymdptoolbox's (A, S, S), pass np.transpose({name}, (1, 0, 2))"
        raise ValueError(f"{name} must have shape (S, A, S), not {array.shape}{hint}")
    sizes(*array.shape[:2])
    return distributions(array, name)


def table(value: ArrayLike, name: str, shape: tuple[int, ...], least: float = -1e100) -> Floats:
    """A finite float64 copy of `value`, which must have this shape."""
    array = numeric(value, name)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    return finite(array, name, least)


def count_table(value: ArrayLike, name: str = "counts") -> NDArray[Any]:
    """`value` as an array (S, A, S), neither copied nor read."""
    array = numeric(value, name)
    if array.ndim != 3 or array.shape[0] != array.shape[2]:
        raise ValueError(f"{name} must have shape (S, A, S), not {array.shape}")
    if not 0 < array.size <= MAX_ACTIONS:  # so small a table is within every limit
        sizes(*array.shape[:2])
    return array


def counts(value: ArrayLike) -> Floats:
    """A checked copy of the counts N[s, a, s′]."""
    return finite(count_table(value), "counts", least=0)


def whole_counts(value: ArrayLike) -> Floats:
    """The same, for a guarantee, which is about real samples and not weights or probabilities."""
    n = counts(value)
    if (fractional := n != np.floor(n)).any():
        where, index = place("counts", fractional)
        raise ValueError(f"{where} is {n[index]:g}, but counts of transitions are whole numbers")
    return n


def indices(array: NDArray[Any], name: str, count: int, what: str) -> Ints:
    """An int64 copy of `array`, whose entries must each number one of `count` things."""
    wrong = ~((array >= 0) & (array < count) & (array == np.floor(array)))
    if wrong.any():
        where, index = place(name, wrong)
        raise ValueError(f"{where} is {array[index]}, but the {what} are 0 to {count - 1}")
    return np.array(array, dtype=np.int64, order="C")


def mask(value: object, name: str, n_states: int, n_actions: int, *, pairs: bool = False) -> Bools:
    """A list or mask of states, or of triples (s, a, s′), as a mask (S,) or (S, A, S).

    With `pairs`, a mask (S, A) is taken too.
    """
    shape = (n_states, n_actions, n_states)
    shapes = [shape[:1], shape[:2], shape] if pairs else [shape[:1], shape]
    members: Any = list(value) if isinstance(value, set | frozenset) else value
    array = numeric(members, name)
    if array.dtype == bool and array.shape in shapes:
        return np.array(array, order="C")
    if array.dtype != bool and array.ndim <= 1:
        states = np.zeros(n_states, bool)
        states[indices(array, name, n_states, "states")] = True
        return states
    if array.dtype != bool and array.shape[1:] == (3,):
        triples = np.zeros(shape, bool)
        s, t = indices(array[:, ::2], f"a state in {name}", n_states, "states").T
        triples[s, indices(array[:, 1], f"an action in {name}", n_actions, "actions"), t] = True
        return triples
    raise ValueError(
        f"{name} must list states or triples (s, a, s'), or be a boolean mask of shape "
        f"{' or '.join(map(str, shapes))}, not an array of {array.dtype} with shape {array.shape}"
    )


def rule(value: ArrayLike, name: str) -> NDArray[Any]:
    """A checked copy of a policy's rule: actions (S,) or probabilities (S, A)."""
    array = numeric(value, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must be actions (S,) or probabilities (S, A), not {array.shape}")
    sizes(len(array), array.shape[1] if array.ndim == 2 else 1)
    if array.ndim == 2:
        return distributions(array, name)
    if ((array > 0) & (array < 1)).any():
        raise ValueError(
            f"{name} has one number for each state, so these must be whole actions. Probabilities "
            "need a row for each state, (S, A), as in [[0.1, 0.9], [0.5, 0.5]] for two states"
        )
    return indices(array, name, MAX_ACTIONS, "possible actions")


def start(value: ArrayLike, n_states: int) -> Floats:
    """A first state, or its distribution, as a distribution (S,)."""
    array = numeric(value, "start")
    if array.shape == (n_states,):
        return distributions(array, "start")
    if array.ndim:
        raise ValueError(
            f"start must be one state or {n_states} probabilities, not of shape {array.shape}"
        )
    distribution = np.zeros(n_states)
    distribution[whole(value, "start", 0, n_states - 1)] = 1.0
    return distribution


def at_least(value: ArrayLike, name: str, least: int) -> Floats:
    """A checked copy of an array of any shape, with no entry below `least`."""
    array = finite(numeric(value, name), name)
    if (array < least).any():
        where, index = place(name, array < least)
        raise ValueError(f"{where} is {array[index]:g}, but must be at least {least}")
    return array


def broadcast(**arrays: Floats) -> None:
    """Refuse arrays whose shapes do not broadcast together."""
    try:
        np.broadcast(*arrays.values())
    except ValueError:
        shapes = " and ".join(f"{name} of shape {array.shape}" for name, array in arrays.items())
        raise ValueError(f"{shapes} do not broadcast together") from None


def rewards(r: ArrayLike, P: Floats) -> tuple[Floats, Floats]:
    """Rewards by transition, (S, A, S) or (S, A, 1), and their means (S, A)."""
    array = numeric(r, "r")
    if array.shape not in (P.shape, P.shape[:2]):
        swapped = array.ndim >= 2 and array.shape[1::-1] == P.shape[:2]
        hint = ": put the state first, with np.swapaxes(r, 0, 1)" if swapped else ""
        raise ValueError(
            f"r must have shape {P.shape[:2]} or {P.shape} to match P, not {array.shape}{hint}"
        )
    paid = finite(array, "r")
    if paid.ndim == 2:
        return paid[:, :, None], paid
    return paid, (P * paid).sum(axis=2)
