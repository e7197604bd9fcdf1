"""The policy, written down as the induction finds it: last step first."""

from typing import NamedTuple

from hfrl_lib._engine.jit import IntMatrix, IntVector, hot, inner
from hfrl_lib._engine.rules import END, FIRST, PERIOD

SEGMENTS, RULES, IS_FULL = range(3)  # the entries of `Log.used`


class Log(NamedTuple):
    """The arrays of `Rules`, flattened, with room to spare."""

    segments: IntVector
    choices: IntVector
    used: IntVector  # (3,)


@hot
def _continues(log: Log, rule: IntVector, h: int) -> bool:
    """Whether the latest segment, if it began earlier, would play this rule at step h."""
    if log.used[SEGMENTS] == 0:
        return False
    latest, choices = 3 * (log.used[SEGMENTS] - 1), log.choices
    period = log.segments[latest + PERIOD]
    first = (log.segments[latest + FIRST] + (h % period if period > 1 else 0)) * len(rule)
    for s in range(len(rule)):  # noqa: SIM110 (numba has no generator expressions)
        if choices[first + s] != rule[s]:
            return False
    return True


@inner
def _open_segment(log: Log, end: int, period: int, size: int) -> bool:
    """Begin a segment, if there is room for its rules."""
    used = log.used
    if (used[RULES] + period) * size > len(log.choices):
        used[IS_FULL] = 1
        return False
    row = 3 * used[SEGMENTS]
    log.segments[row + END], log.segments[row + FIRST] = end, used[RULES]
    log.segments[row + PERIOD] = period
    used[SEGMENTS], used[RULES] = used[SEGMENTS] + 1, used[RULES] + period
    return True


@inner
def _store(log: Log, rule: IntVector, number: int) -> None:
    for s in range(len(rule)):
        log.choices[number * len(rule) + s] = rule[s]


@hot
def write_step(log: Log, rule: IntVector, h: int, for_good: bool) -> None:
    """Play `rule` at step h, and if `for_good`, at all the steps before it."""
    is_new = not _continues(log, rule, h)
    is_new = is_new or (for_good and log.segments[3 * log.used[SEGMENTS] - 3 + PERIOD] > 1)
    if is_new and _open_segment(log, h + 1, 1, len(rule)):
        _store(log, rule, log.used[RULES] - 1)


@inner
def write_repeats(log: Log, rules: IntMatrix, h: int) -> None:
    """Play rules 0, 1, … at steps h, h − 1, …, over and over, until something else is written."""
    period = _least_period(rules)
    is_new = log.used[SEGMENTS] == 0 or log.segments[3 * log.used[SEGMENTS] - 3 + PERIOD] != period
    for phase in range(period):
        is_new = is_new or not _continues(log, rules[phase], h - phase)
    if is_new and _open_segment(log, h + 1, period, len(rules[0])):
        for phase in range(period):
            _store(log, rules[phase], log.used[RULES] - period + (h - phase) % period)


@inner
def _least_period(rules: IntMatrix) -> int:
    for period in range(1, len(rules)):
        repeats = len(rules) % period == 0
        for phase in range(period, len(rules) if repeats else 0):
            for s in range(len(rules[0])):
                repeats = repeats and rules[phase][s] == rules[phase - period][s]
        if repeats:
            return period
    return len(rules)
