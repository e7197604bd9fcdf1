"""What the chapters need for their checks, their exercises and their solutions."""

from __future__ import annotations

import functools
import os
import textwrap
import traceback
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hfrl_lib import _display

__all__ = ["checker", "compare", "confirm", "solution"]

_in_solution = ContextVar("in_solution", default=False)


def confirm(holds: ArrayLike, claim: str) -> None:
    """Raise unless every entry of `holds` is true. `claim` completes "The text says that"."""
    if not (np.size(holds) and np.all(holds)):
        raise AssertionError(
            f"The text says that {claim}, and this run disagrees. The check is about the book's "
            "own settings: if you have changed them, nothing is wrong, and you can skip this cell."
        )


def compare(
    answer: Any,
    wanted: ArrayLike,
    what: str,
    mistakes: Mapping[str, ArrayLike] | None = None,
    *,
    tolerance: float = 1e-6,
) -> None:
    """Inside a checker, stop with a message unless `answer` is `wanted`.

    Args:
        what: the call that gave the answer, such as "radius(100)".
        mistakes: advice for the reader, each with the value to which that mistake leads.
        tolerance: the error allowed, as a share of the largest wanted entry.
    """
    right, mistakes = np.asarray(wanted, float), mistakes or {}
    allowed = tolerance * (np.abs(right[np.isfinite(right)]).max(initial=0) or 1)

    def same(one: ArrayLike, other: ArrayLike) -> bool:
        return np.shape(one) == np.shape(other) and np.allclose(one, other, rtol=0, atol=allowed)

    for advice, value in mistakes.items():
        if same(value, right):
            raise ValueError(f"{what} cannot tell this mistake from the right answer: {advice}")
    if answer is None:
        raise AssertionError(f"{what} gave None. Is a `return` missing?")
    try:
        given = np.asarray(answer, float)
    except (TypeError, ValueError):
        raise AssertionError(f"{what} should be numbers, but is {answer!r:.80}.") from None
    if same(given, right):
        return
    if given.shape == right.shape:
        show = functools.partial(
            np.array2string, threshold=12, separator=", ", formatter={"float": "{:.7g}".format}
        )
        found = f"{what} gave {show(given)}, but should give {show(right)}."
    else:
        found = f"{what} has shape {given.shape}, but should have shape {right.shape}."
    fitting = [advice for advice, value in mistakes.items() if same(given, value)]
    raise AssertionError(" ".join([found, *fitting]))


def checker(tests: Callable[..., None]) -> Callable[..., None]:
    """Make `tests(answer)` print its verdict and raise nothing, so that Run All goes on.

    The tests call `compare`, or raise an AssertionError with advice for the reader.
    A traceback would show the tests' source. Inside a `solution`, a wrong answer does raise.
    """

    @functools.wraps(tests)
    def check(*answers: Any) -> None:
        try:
            tests(*answers)
        except Exception as error:
            if _in_solution.get():
                raise
            if not _display.building_book():  # on the site, nobody has tried the exercise
                print(textwrap.fill(_verdict(error, tests), 78))
        else:
            print("Correct.")

    return check


def _verdict(error: Exception, tests: Callable[..., None]) -> str:
    if isinstance(error, NotImplementedError):
        return "Not written yet. Put your code in place of `raise NotImplementedError`."
    if isinstance(error, AssertionError) and error.args:
        return f"Not yet: {error}"
    # Below this module's frame and the tests' own comes the reader's, if the call got that far.
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if frame.filename != tests.__code__.co_filename]
    where = f", at `{own[0].line}`" if own and own[0].line else ""
    return f"Not yet: {type(error).__name__}{where}: {error}"


def solution(worked: Callable[[], None]) -> Callable[[], None]:
    """Run a worked solution in the built book and under test, and for a reader only when called.

    As a function, it cannot overwrite a name in the reader's notebook.
    """

    @functools.wraps(worked)
    def run() -> None:
        token = _in_solution.set(True)
        try:
            worked()
        finally:
            _in_solution.reset(token)

    if _display.building_book() or os.environ.get("HFRL_RUN_SOLUTIONS") == "1":
        run()
    else:
        print(f"To see the solution's result, run {worked.__name__}() in a new cell.")
    return run
