"""Generated answers to each coding problem, as changes to the master's: {old text: new text}."""

from tests.course.mistakes import MISTAKES

_LAST_ARGMAX = "Q.shape[1] - 1 - Q[:, ::-1].argmax(axis=1)"

# Two mistakes that a student might really make.
WRONG = {
    name: {
        problem: {what: mistake.change for what, mistake in list(mistakes.items())[:2]}
        for problem, mistakes in problems.items()
    }
    for name, problems in MISTAKES.items()
}

_ROW_BY_BISECTION = """
def optimistic_row(p, v, eps):
    top = v[p > 0].max()
    low, high = -1e3, top - 1e-12
    for _ in range(200):
        q = p * (v - (low + high) / 2).clip(min=0)
        q /= q.sum()
        inside = np.nansum((q - p) ** 2 / p) <= eps  # warns where p is 0
        low, high = ((low + high) / 2, high) if inside else (low, (low + high) / 2)
    return list(q)
"""
_TICKS_BY_VALUE_ITERATION = """
def plan_with_ticks(P, r, d, m):
    V = np.zeros((m + 1, len(P)))
    while True:
        Q = np.array([r + P @ ((1 - m / d) * V[j] + m / d * V[j + 1]) for j in range(m)])
        change, V[:m] = np.abs(Q.max(axis=2) - V[:m]).max(), Q.max(axis=2)
        if change < 1e-9:
            return V[0], Q.argmax(axis=2)
"""
_SENSITIVITY_BY_DIFFERENCES = """
def sensitivity(P, r, policy, start):
    def log_value(theta):
        tilted, V, states = P * np.exp(theta), np.zeros(len(P)), np.arange(len(P))
        tilted /= tilted.sum(axis=2, keepdims=True)
        for actions in policy[::-1]:
            V = r[states, actions] + tilted[states, actions] @ V
        return np.log(V[start])

    steps = 1e-4 * np.eye(P.size).reshape(-1, *P.shape)
    return np.reshape([(log_value(t) - log_value(-t)) / 2e-4 for t in steps], P.shape)
"""
_CUT_ROW_BY_LINEAR_PROGRAM = """
def best_cut_row(lower, upper, known, v):
    from scipy.optimize import linprog

    S = len(v)  # the variables are y = scale * p, and the scale that makes the known mass 1
    box = np.block([[np.eye(S), -upper[:, None]], [-np.eye(S), lower[:, None]]])
    sums = [[*known * 1.0, 0], [*np.ones(S), -1]]
    y = linprog([*-(v * known), 0], box, np.zeros(2 * S), sums, [1, 0]).x
    return y[:S] / y[S]
"""
_MASS_BY_SCIPY = """
def unknown_mass(p, n, N0):
    from scipy.stats import binom

    return float(p @ binom.cdf(N0 - 1, n, p))
"""
_MOMENTS_BY_PAIRS = """
def visit_moments(M, start, d):
    powers = np.array([np.linalg.matrix_power(M, n) for n in range(d)])
    ordered = np.einsum("hs,hst->st", powers[:, start], powers.cumsum(axis=0)[::-1])
    return ordered + ordered.T - np.diag(powers[:, start].sum(axis=0))
"""

# Another method, another tie-break or another return type. A string replaces the whole answer.
ALSO_RIGHT = {
    "ps1": {
        "q1_law": {"return joint.sum(axis=0)": "P[:] = 0\n    return joint.sum(axis=0).tolist()"},
        "q2_target": {"Q.argmax(axis=1)": _LAST_ARGMAX, "(H, S, m), int)": "(H, S, m))"},
        "q4_certificate": {"Q.argmax(axis=1)": _LAST_ARGMAX},
    },
    "ps2": {
        "q1_budget": {"Q.argmax(axis=1)": _LAST_ARGMAX},
        "q3_row": _ROW_BY_BISECTION,
        "q5_pigeonhole": {"min(cap, N) + 1": "cap + 1", "n / N": "min(n / N, 1)", " > ": " >= "},
    },
    "ps3": {
        "q1_ticks": _TICKS_BY_VALUE_ITERATION,
        "q3_moments": _MOMENTS_BY_PAIRS,
        "q5_sensitivity": _SENSITIVITY_BY_DIFFERENCES,
    },
    "ps4": {
        "q1_cut": _CUT_ROW_BY_LINEAR_PROGRAM,
        "q2_conditioned": {"np.where(safe > 0, safe, 1)": "safe"},  # impossible rows are NaN
        "q4_mass": _MASS_BY_SCIPY,
    },
}

# Only the entries of the policy that an episode can reach are filled in.
_CHANCE_BY_RECURSION = """
from functools import cache


def best_chance(P, r, H, m):
    policy = np.zeros((H, len(P), m), int)

    @cache
    def chance(h, s, g):
        if g >= m or h == H:
            return float(g >= m)
        Q = [
            sum(p * chance(h + 1, t, g + pay) for t, p in enumerate(row) if p)
            for row, pay in zip(P[s], r[s])
        ]
        policy[h, s, g] = np.argmax(Q)
        return max(Q)

    return [chance(0, s, 0) for s in range(len(P))], policy.tolist()
"""
_SCHEDULE_BY_RECURSION = """
from functools import cache


def worst_schedule(N1, caps):
    @cache
    def best(k, N):
        if k == len(caps):
            return 0, ()
        options = ((n, *best(k + 1, N + n)) for n in range(caps[k] + 1))
        return max((min(n / N, 1) + total, (float(n), *rest)) for n, total, rest in options)

    return best(0, N1)[1]
"""

# More of the same. These are tried in this process only.
MORE_RIGHT = {
    ("ps1", "q2_target"): [_CHANCE_BY_RECURSION],
    ("ps1", "q4_certificate"): [
        {"policy, lower, upper\n": "policy.tolist(), list(lower), list(upper)\n"},
        {"Q = r + b + P_hat @ upper": "Q = r.copy()\n        Q += b + P_hat @ upper"},
    ],
    ("ps2", "q3_row"): [
        {"kept &= v > v[kept].min()": "kept &= q > 0"},
        {"    kept = p > 0\n": "    kept, eps = p > 0, eps - 1e-8\n"},  # just inside the ball
    ],
    ("ps2", "q5_pigeonhole"): [_SCHEDULE_BY_RECURSION],
    ("ps4", "q2_conditioned"): [
        {"    return Q": "        safe = safe / max(safe.max(), 1e-300)\n    return Q.tolist()"}
    ],
}


def changed(source, change):
    if isinstance(change, str):
        return change
    source += "\n"
    for old, new in change.items():
        assert old in source, f"the master no longer has {old!r}"
        source = source.replace(old, new)
    return source
