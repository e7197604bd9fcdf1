"""The main line's checkers accept their model answers, and catch the slips that people make."""

import warnings
from itertools import takewhile

import pytest
from definitions import as_script, definitions

from tests.book import MAIN_LINE, cells
from tests.exercises import exercises
from tests.mutants import at_most, mutants

EXERCISES = {x.number: (chapter, x) for chapter in MAIN_LINE for x in exercises(chapter)}
HARMLESS = {  # changes to a model answer that leave its results as they are
    "2.2": ["np.ones(policy.shape)"],  # every entry is overwritten
    "4.2": ["N - count"],  # bit_length ignores the sign
    "5.2": ["<= 3 / 4", "work + 1 / 4)", "work + 1 / 4, 2)"],  # the cap is never reached
    "12.3": ["race(999,", "race(1001,"],  # the slope does not depend on H
}
MISREADINGS = [  # an exercise, a part of its model answer, and what a reader might write for it
    ("0.2", "means.max()", "means[-1]"),
    ("0.2", "means.max()", "means[1]"),
    ("0.3", "[0, 0, 0], 100)\n    rest = episode.follow([1, 1, 1])",
     "[1, 1, 1], episode.remaining - 100)\n    rest = episode.follow([0, 0, 0])"),
    ("1.2", "mdp.horizon", "10"),
    ("1.2", "mdp.n_states", "3"),
    ("2.2", "range(mdp.horizon)", "range(mdp.n_states)"),
    ("2.2", "backups[states, policy[h]]", "backups.max(axis=1)"),
    ("2.2", "policy[h]]", "policy[0]]"),
    ("2.3", "episodes, seed).trace", "episodes).trace"),
    ("3.2", "plays[pair] == n[pair]", "plays.sum() == n[pair]"),
    ("4.2", "2 ** (N.bit_length() - 1)", "N"),
    ("6.2", "np.eye(len(P))", "np.eye(len(r[0]))"),
    ("6.2", "P[states, rule]", "P[rule, states]"),
    ("7.2", "np.abs(np.log(p / p_prime))", "np.abs(p - p_prime)"),
    ("9.3", "np.linalg.matrix_power(chain * known, d)", "((chain * known) ** d)"),
    ("10.2", "counts.min(axis=2)", "counts.sum(axis=2)"),
    ("10.2", "u[:, None]", "u[:2]"),
    ("11.4", "(K - K1)", "K"),
    ("12.3", "hf.run(agent,", "hf.run(hf.Uniform(),"),
    ("13.2", "range(H)", "range(4)"),
]  # fmt: skip


def passes(number, answers):
    chapter, exercise = EXERCISES[number]
    names = {}
    code = takewhile(
        lambda x: "@study.checker" not in x, (c.source for c in cells(chapter, "code"))
    )
    exec(as_script(definitions(code)), names)
    exec(exercise.checker, names)

    def one(source):
        own = dict(names)
        try:
            with at_most(20_000, "answer"), warnings.catch_warnings(action="ignore"):
                exec(compile(source, "answer", "exec"), own)
                exec(exercise.call.replace("(", ".__wrapped__(", 1), own)
        except Exception:
            return False
        return True

    return list(map(one, answers))


@pytest.mark.parametrize("number", EXERCISES)
def test_a_checker_catches_every_slip_that_changes_the_result(number):
    answer = EXERCISES[number][1].answer
    slips = list(mutants(answer))
    slips += [(new, answer.replace(old, new)) for own, old, new in MISREADINGS if own == number]
    model, *verdicts = passes(number, [answer, *(source for _, source in slips)])
    survivors = [line for (line, _), passed in zip(slips, verdicts, strict=True) if passed]
    assert model and len(slips) > 5
    assert [x for x in survivors if not any(part in x for part in HARMLESS.get(number, ()))] == []
