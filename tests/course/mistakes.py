"""Generated wrong answers, each with the words that the visible tests must say about it."""

from typing import NamedTuple


class Mistake(NamedTuple):
    hint: str  # part of the message; if the answer itself raises, the exception's name
    change: dict[str, str] | str  # {old text: new text}, or a whole answer
    base: str | None = None  # the right answer that is changed, if it is not the master's


# Right answers in a beginner's style, which allows slips that the masters' style does not.
LAW_BY_LOOPS = """
def total_reward_law(P, r, policy, start):
    H, S = policy.shape
    joint = np.zeros((S, H + 1))
    joint[start, 0] = 1
    for h in range(H):
        new = np.zeros((S, H + 1))
        for s in range(S):
            a = policy[h, s]
            for t in range(S):
                for j in range(h + 1):
                    if joint[s, j] * P[s, a, t] > 0:
                        new[t, j + r[s, a]] += joint[s, j] * P[s, a, t]
        joint = new
    return joint.sum(axis=0)
"""
CHANCE_BY_LOOPS = """
def best_chance(P, r, H, m):
    S, A = r.shape
    V, policy = np.zeros((S, m + H + 1)), np.zeros((H, S, m), int)
    V[:, m:] = 1
    for h in reversed(range(H)):
        new = V.copy()
        for s in range(S):
            for g in range(m + H):
                Q = [P[s, a] @ V[:, g + r[s, a]] for a in range(A)]
                new[s, g] = max(Q)
                if g < m:
                    policy[h, s, g] = np.argmax(Q)
        V = new
    return V[:, 0], policy
"""
CERTIFICATE_BY_LOOPS = """
def certify(P_hat, r, b, H):
    S, A = r.shape
    policy, L, U = np.zeros((H, S), int), np.zeros(S), np.zeros(S)
    for h in reversed(range(H)):
        new_L, new_U = np.zeros(S), np.zeros(S)
        for s in range(S):
            Q = np.zeros(A)
            for a in range(A):
                Q[a] = r[s, a] + b[s, a] + P_hat[s, a] @ U
            best = np.argmax(Q)
            policy[h, s] = best
            new_U[s] = min(Q[best], 1)
            new_L[s] = max(r[s, best] - b[s, best] + P_hat[s, best] @ L, 0)
        L, U = new_L, new_U
    return policy, L, U
"""
BUDGET_BY_LOOPS = """
def variance_budget(P, V):
    H, S = len(V) - 1, len(P)
    budget, policy = np.zeros(S), np.zeros((H, S), int)
    for h in reversed(range(H)):
        new, v = budget.copy(), V[h + 1]
        for s in range(S):
            Q = [p @ v**2 - (p @ v) ** 2 + p @ budget for p in P[s]]
            new[s], policy[h, s] = max(Q), np.argmax(Q)
        budget = new
    return budget, policy
"""
ROW_BY_DROPPING = """
def optimistic_row(p, v, eps):
    kept = p > 0
    for _ in range(len(p)):
        mass = p[kept].sum()
        base = p * kept / mass
        centred = v - base @ v
        variance = base @ centred**2
        if variance < 1e-20:
            return base
        q = base * (1 + np.sqrt(max(mass * (1 + eps) - 1, 0) / variance) * centred)
        if not (q < 0).any():
            break
        kept[np.where(kept, v, np.inf).argmin()] = False
    return q
"""
TICKS_BY_SWEEPS = """
def plan_with_ticks(P, r, d, m):
    tick, values, policy = m / d, np.zeros(len(P)), np.zeros((m, len(P)), int)
    for j in reversed(range(m)):
        after, values = values, np.zeros(len(P))
        for _ in range(20 * d // m):
            Q = r + P @ ((1 - tick) * values + tick * after)
            values = Q.max(axis=1)
        policy[j] = Q.argmax(axis=1)
    return values, policy
"""
MOMENTS_BY_LOOPS = """
def visit_moments(M, start, d):
    powers = [np.linalg.matrix_power(M, n) for n in range(d)]
    moments = np.zeros(M.shape)
    for i in range(d):
        moments += np.diag(powers[i][start])
        for j in range(i + 1, d):
            pair = powers[i][start][:, None] * powers[j - i]
            moments += pair + pair.T
    return moments
"""
SENSITIVITY_BY_ONE_SIDE = """
def sensitivity(P, r, policy, start):
    def log_value(theta):
        tilted, V, states = P * np.exp(theta), np.zeros(len(P)), np.arange(len(P))
        tilted /= tilted.sum(axis=2, keepdims=True)
        for actions in policy[::-1]:
            V = r[states, actions] + tilted[states, actions] @ V
        return np.log(V[start])

    step, G = 1e-6, np.zeros(P.shape)
    for entry in np.ndindex(P.shape):
        theta = np.zeros(P.shape)
        theta[entry] = step
        G[entry] = (log_value(theta) - log_value(0)) / step
    return G
"""
CUT_ROW_BY_BISECTION = """
def best_cut_row(lower, upper, known, v):
    def pour(scores):
        p = lower.copy()
        for t in np.argsort(-scores):
            p[t] += min(max(1 - p.sum(), 0), upper[t] - lower[t])
        return p

    low, high = v.min(), v.max()
    for _ in range(50):
        level = (low + high) / 2
        scores = known * (v - level)
        low, high = (level, high) if pour(scores) @ scores >= 0 else (low, level)
    return pour(known * (v - low + 1e-12))
"""
MASS_BY_LOG_GAMMA = """
from math import exp, lgamma, log


def unknown_mass(p, n, N0):
    total = 0.0
    for q in p:
        if q == 0 or q == 1:
            total += q * (n < N0)
            continue
        for j in range(min(N0, n + 1)):
            log_choose = lgamma(n + 1) - lgamma(j + 1) - lgamma(n - j + 1)
            total += q * exp(log_choose + j * log(q) + (n - j) * log(1 - q))
    return total
"""

_LAW_OF_INDEPENDENT_STEPS = """
def total_reward_law(P, r, policy, start):
    states, here, law = np.arange(len(P)), np.eye(len(P))[start], [1.0]
    for actions in policy:
        pays = here @ r[states, actions]
        law, here = np.convolve(law, [1 - pays, pays]), here @ P[states, actions]
    return law
"""
_LAW_BY_SAMPLING = """
def total_reward_law(P, r, policy, start):
    rng, n = np.random.default_rng(0), 10001
    s, total = np.full(n, start), np.zeros(n, int)
    for actions in policy:
        total += r[s, actions[s]]
        s = (rng.random((n, 1)) > P[s, actions[s]].cumsum(axis=1)).sum(axis=1)
    return np.bincount(total, minlength=len(policy) + 1) / n
"""
_CHANCE_OF_THE_BEST_MEAN = {
    "    S = len(P)\n": "    S, mean = len(P), np.zeros(len(P))\n",
    "policy[h] = Q.argmax(axis=1)": (
        "best, mean = (r + P @ mean).argmax(axis=1), (r + P @ mean).max(axis=1)\n"
        "        policy[h] = best[:, None]"
    ),
    "Q.max(axis=1)": "Q[np.arange(S), best]",
}
_SCHEDULE_BY_ONE_LOOK_AHEAD = """
def worst_schedule(N1, caps):
    visits, N = [], N1
    for cap, following in zip(caps, [*caps[1:], 0]):
        gains = [min(n / N, 1) + min(following / (N + n), 1) for n in range(cap + 1)]
        visits.append(int(np.argmax(gains)))
        N += visits[-1]
    return visits
"""
_MASS_BY_PRODUCTS = """
from math import comb


def unknown_mass(p, n, N0):
    counts = range(min(N0, n + 1))
    return sum(q * comb(n, j) * q**j * (1 - q) ** (n - j) for q in p.tolist() for j in counts)
"""

_LAW = {
    "uses the first rule throughout": Mistake(
        "its own row of the policy", {"in policy:": "in [policy[0]] * H:"}
    ),
    "pays for the next state": Mistake(
        "the state that it leaves",
        {
            "        joint = P[np.arange(S), actions].T @ joint\n": "",
            "paid =": "joint = P[np.arange(S), actions].T @ joint\n        paid =",
        },
    ),
    "transposes P": Mistake("from s to t", {".T @ joint": " @ joint"}),
    "reverses the policy": Mistake("policy[0] is played first", {"in policy:": "in policy[::-1]:"}),
    "starts in state 0": Mistake("begins in `start`", {"joint[start, 0]": "joint[0, 0]"}),
    "skips the last step": Mistake("Each of the H steps", {"in policy:": "in policy[:-1]:"}),
    "moves by action 0": Mistake("which row of P", {"P[np.arange(S), actions]": "P[:, 0]"}),
    "plays the start state's action everywhere": Mistake(
        "the current state", {"policy[h, s]": "policy[h, start]"}, LAW_BY_LOOPS
    ),
    "overwrites paths that meet": Mistake("chances add up", {"]] += ": "]] = "}, LAW_BY_LOOPS),
    "takes the steps as independent": Mistake("not independent", _LAW_OF_INDEPENDENT_STEPS),
    "samples": Mistake("not by sampling", _LAW_BY_SAMPLING),
    "leaves out R = H": Mistake("wrong shape", {"joint.sum(axis=0)": "joint.sum(axis=0)[:H]"}),
    "pays by the best action": Mistake(
        "the reward depends on the action", {"r[s, a]": "r[s].max()"}, LAW_BY_LOOPS
    ),
    "pays for the start state's action": Mistake(
        "played in it", {"r[np.arange(S), actions]": "r[:, actions[start]]"}
    ),
    "drops small chances": Mistake(
        "Small chances", {"P[s, a, t] > 0": "P[s, a, t] > 1e-6"}, LAW_BY_LOOPS
    ),
    "keeps the old mass": Mistake(
        "leaves none behind", {"new = np.zeros((S, H + 1))": "new = joint.copy()"}, LAW_BY_LOOPS
    ),
    "moves by the previous rule": Mistake(
        "policy[0] is played first", {"P[s, a, t]": "P[s, policy[h - 1, s], t]"}, LAW_BY_LOOPS
    ),
}
_TARGET = {
    "ignores the score": Mistake("paid so far", {"Q.argmax(axis=1)": "Q.argmax(axis=1)[:, :1]"}),
    "stores the steps backwards": Mistake(
        "policy[h] is for step h", {"reversed(range(H))": "range(H)"}
    ),
    "keeps one rule for all steps": Mistake(
        "policy[h] is for step h", {"policy[h] =": "policy[:] ="}
    ),
    "indexes by the reward still needed": Mistake(
        "not what is still needed", {"Q.argmax(axis=1)": "Q.argmax(axis=1)[:, ::-1]"}
    ),
    "transposes P": Mistake("from s to t", {"P @ V": "P.transpose(2, 1, 0) @ V"}),
    "plays for the mean": Mistake("best mean", _CHANCE_OF_THE_BEST_MEAN),
    "plans one step too few": Mistake("the last step pays", {"range(H)": "range(H - 1)"}),
    "wants exactly m": Mistake("more than m", {"V[:, m:] = 1": "V[:, m] = 1"}, CHANCE_BY_LOOPS),
    "wants more than m": Mistake(
        "R = m meets", {"V[:, m:] = 1": "V[:, m + 1 :] = 1"}, CHANCE_BY_LOOPS
    ),
    "forgets a target that is met": Mistake(
        "stays met", {"V[:, :m] = Q.max(axis=1)": "V[:, :m], V[:, m] = Q.max(axis=1), 0"}
    ),
    "pays for the next state": Mistake(
        "the state that it leaves",
        {"V[:, g + r[s, a]]": "V[range(S), g + r[:, a]]"},
        CHANCE_BY_LOOPS,
    ),
    "updates V in place": Mistake("overwritten", {"V.copy()": "V"}, CHANCE_BY_LOOPS),
    "pays by action 0": Mistake("depends on the action", {"r[s, a]": "r[s, 0]"}, CHANCE_BY_LOOPS),
    "always takes a reward on offer": Mistake(
        "pass up a reward",
        {"for a in range(A)]": "if r[s, a] == r[s].max() else -1 for a in range(A)]"},
        CHANCE_BY_LOOPS,
    ),
    "averages over the actions": Mistake(
        "take the best action", {"Q.max(axis=1)": "Q.mean(axis=1)"}
    ),
    "chooses from the updated values": Mistake(
        "policy[h] is for step h",
        {
            "        policy[h] = Q.argmax(axis=1)\n": "",
            "V[:, :m] = Q.max(axis=1)": (
                "V[:, :m] = Q.max(axis=1)\n"
                "        ahead = P @ V\n"
                "        Q = np.where(r[:, :, None] == 1, ahead[:, :, 1:], ahead[:, :, :-1])\n"
                "        policy[h] = Q.argmax(axis=1)"
            ),
        },
    ),
    "leaves this step's reward out of the argmax": Mistake(
        "does not attain them",
        {"policy[h] = Q.argmax(axis=1)": "policy[h] = ahead[:, :, :-1].argmax(axis=1)"},
    ),
}
_CERTIFICATE = {
    "lets L choose": Mistake(
        "L follows the optimistic policy",
        {"(r - b + P_hat @ lower)[chosen]": "(r - b + P_hat @ lower).max(1)"},
    ),
    "floors L only at the end": Mistake(
        "floor applies at every step",
        {
            "[chosen], 0)": "[chosen], -np.inf)",
            "policy, lower, upper\n": "policy, lower.clip(min=0), upper\n",
        },
    ),
    "has no floor": Mistake("L has a floor", {"[chosen], 0)": "[chosen], -np.inf)"}),
    "floors r - b alone": Mistake(
        "the whole sum", {"(r - b + P_hat": "((r - b).clip(min=0) + P_hat"}
    ),
    "has no cap": Mistake("U is capped at 1", {"np.minimum(Q[chosen], 1)": "Q[chosen]"}),
    "caps at H": Mistake("U is capped at 1", {"Q[chosen], 1)": "Q[chosen], H)"}),
    "caps U only at the end": Mistake(
        "cap applies at every step",
        {
            "np.minimum(Q[chosen], 1)": "Q[chosen]",
            "policy, lower, upper\n": "policy, lower, upper.clip(max=1)\n",
        },
    ),
    "caps Q before choosing": Mistake(
        "Q itself is not capped", {"r + b + P_hat @ upper": "np.minimum(r + b + P_hat @ upper, 1)"}
    ),
    "transposes P": Mistake("from s to t", {"P_hat @": "P_hat.transpose(2, 1, 0) @"}),
    "reverses the policy": Mistake(
        "policy[0] is for the first", {"reversed(range(H))": "range(H)"}
    ),
    "leaves the bonus out of L": Mistake("L takes the bonus off", {"r - b + ": "r + "}),
    "backs L up from U": Mistake("the next step's L", {"P_hat @ lower": "P_hat @ upper"}),
    "chooses without the bonus": Mistake("bonus included", {"Q.argmax": "(Q - b).argmax"}),
    "chooses without looking ahead": Mistake("looks ahead", {"Q.argmax": "(r + b).argmax"}),
    "returns U before L": Mistake(
        "order of the results", {"return policy, lower, upper": "return policy, upper, lower"}
    ),
    "chooses by L's look-ahead": Mistake(
        "by U, not L", {"Q.argmax": "(r + b + P_hat @ lower).argmax"}
    ),
    "takes the worst action for L": Mistake(
        "the action that is played",
        {"(r - b + P_hat @ lower)[chosen]": "(r - b + P_hat @ lower).min(1)"},
    ),
    "starts U at 1": Mistake("one step", {"np.zeros(S), np.zeros(S)": "np.zeros(S), np.ones(S)"}),
    "moves L by action 0": Mistake(
        "moves by each step's own action", {"P_hat @ lower": "P_hat[:, :1] @ lower"}
    ),
    "takes the largest bonus off L": Mistake(
        "the bonus of the action", {"r - b + ": "r - b.max(axis=1, keepdims=True) + "}
    ),
    "moves L by the loop's last action": Mistake(
        "variable stale", {"P_hat[s, best] @ L": "P_hat[s, a] @ L"}, CERTIFICATE_BY_LOOPS
    ),
}

_BUDGET = {
    "uses V_h": Mistake("V_{h+1}, not V_h", {"V[h + 1]": "V[h]"}),
    "is greedy": Mistake("look ahead", {"Q.argmax(axis=1)": "(Q - P @ budget).argmax(axis=1)"}),
    "reverses the policy": Mistake(
        "policy[0] is for the first", {"return budget, policy": "return budget, policy[::-1]"}
    ),
    "keeps one rule for all steps": Mistake(
        "changes with the step", {"budget, policy[h] =": "budget, policy[:] ="}
    ),
    "transposes P": Mistake("from s to t", {"P @ budget": "P.transpose(2, 1, 0) @ budget"}),
    "sums standard deviations": Mistake("no square root", {".sum(axis=2)": ".sum(axis=2) ** 0.5"}),
    "does not centre": Mistake("about the mean", {"deviations**2": "V[h + 1] ** 2"}),
    "uses np.var": Mistake(
        "weighted by the row", {"(P * deviations**2).sum(axis=2)": "np.var(V[h + 1])"}
    ),
    "takes V to end at 0": Mistake("need not be 0", {"range(H)": "range(H - 1)"}),
    "reads V backwards": Mistake("in order", {"V[h + 1]": "V[H - h]"}),
    "forgets the later steps": Mistake("all H steps", {" + P @ budget": ""}),
    "adds V for the later steps": Mistake("V itself is not added", {"P @ budget": "P @ V[h + 1]"}),
    "stays put for the later steps": Mistake(
        "the state that it reaches", {"P @ budget": "budget[:, None]"}
    ),
    "updates the budget in place": Mistake(
        "overwritten", {"budget.copy()": "budget"}, BUDGET_BY_LOOPS
    ),
    "centres on V_h": Mistake(
        "about the mean", {"(P @ V[h + 1])[:, :, None]": "V[h][:, None, None]"}
    ),
    "centres on the plain mean": Mistake(
        "weighted by the row", {"(P @ V[h + 1])[:, :, None]": "V[h + 1].mean()"}
    ),
    "minimises": Mistake("the most", {"Q.max": "Q.min", "Q.argmax": "Q.argmin"}),
    "caps the budget at 1": Mistake("no cap", {"Q.max(axis=1)": "Q.max(axis=1).clip(max=1)"}),
    "uses the Bernoulli variance": Mistake(
        "not only 0 and 1", {"p @ v**2 -": "p @ v -"}, BUDGET_BY_LOOPS
    ),
}
_ROW = {
    "clips and rescales": Mistake(
        "the rest of the radius",
        {"if q.min() >= 0:": "q = q.clip(0) / q.clip(0).sum()\n        if 1:"},
    ),
    "conditions for free": Mistake(
        "uses part of the radius", {"max(mass * (1 + eps) - 1, 0)": "eps"}
    ),
    "allows negative entries": Mistake("cannot go below 0", {"if q.min() >= 0:": "if True:"}),
    "stops at the simplex's edge": Mistake(
        "the rest of the radius",
        {"(1 + tilt *": "(1 + min(tilt, -(1 - 1e-12) / deviations[kept].min()) *"},
    ),
    "gives up one state at most": Mistake(
        "More than one state", {"range(len(p))": "range(2)"}, ROW_BY_DROPPING
    ),
    "gives up the states in index order": Mistake(
        "in any order", {"np.where(kept, v, np.inf).argmin()": "kept.argmax()"}, ROW_BY_DROPPING
    ),
    "divides by a variance of 0": Mistake(
        "no variance", {"variance < 1e-20": "False"}, ROW_BY_DROPPING
    ),
    "takes eps for the radius's root": Mistake(
        "exactly eps", {"kept = p > 0": "kept, eps = p > 0, eps**2"}, ROW_BY_DROPPING
    ),
    "does not centre v": Mistake("sums to 1", {"* centred)": "* v)"}, ROW_BY_DROPPING),
    "tilts without weighting by p": Mistake(
        "divided by p_i",
        {
            "centred = v - base @ v": "centred = kept * (v - v[kept].mean()) / (base + ~kept)",
        },
        ROW_BY_DROPPING,
    ),
    "jumps to an impossible state": Mistake(
        "Where p is 0",
        {"return base\n": "return base if kept.sum() > 1 else np.eye(len(p))[v.argmax()]\n"},
    ),
    "gives up the least likely state": Mistake(
        "any probabilities",
        {"np.where(kept, v, np.inf)": "np.where(kept, p, np.inf)"},
        ROW_BY_DROPPING,
    ),
    "keeps the first variance": Mistake(
        "the rest of the radius",
        {"variance = base @ centred**2": "variance = p @ (v - p @ v) ** 2"},
        ROW_BY_DROPPING,
    ),
    "subtracts only the lost mass": Mistake(
        "uses part of the radius", {"mass * (1 + eps) - 1": "eps - (1 - mass)"}, ROW_BY_DROPPING
    ),
    "guards the variance": Mistake(
        "small variance", {"(base @ deviations**2)": "(base @ deviations**2 + 1e-6)"}
    ),
    "jumps to the best state": Mistake(
        "the rest of the radius",
        {"kept &= v > v[kept].min()": "return np.eye(len(p))[np.where(kept, v, -1).argmax()]"},
    ),
}
_PIGEONHOLE = {
    "is greedy": Mistake("pass up", {"range(min(cap, N) + 1)": "[min(cap, N)]"}),
    "takes all or nothing": Mistake(
        "part of a cap", {"range(min(cap, N) + 1)": "[0, min(cap, N)]"}
    ),
    "stops short of the cap": Mistake(
        "may equal its cap", {"min(cap, N) + 1": "min(cap, N + 1) or 1"}
    ),
    "starts the count at 1": Mistake("starts at N1", {"{N1: ": "{1: "}),
    "does not cap the share": Mistake("never above 1", {"min(cap, N) + 1": "cap + 1"}),
    "divides by the count after the episode": Mistake(
        "before the episode", {"min(cap, N) + 1": "cap + 1", "n / N": "n / (N + n)"}
    ),
    "ignores the caps": Mistake("from 0 to its cap", {"min(cap, N) + 1": "N + 1"}),
    "returns the episodes backwards": Mistake("in the order", {"[*schedule, n]": "[n, *schedule]"}),
    "always visits": Mistake("pass up", {"range(min(cap, N)": "range(min(cap, 1), min(cap, N)"}),
    "looks one episode ahead": Mistake("every later episode", _SCHEDULE_BY_ONE_LOOK_AHEAD),
    "keeps only the best schedule so far": Mistake(
        "pass up",
        {"best = reached": "best = dict([max(reached.items(), key=lambda item: item[1][0])])"},
    ),
    "keeps the first way to each count": Mistake(
        "same count", {" or total + n / N > reached[N + n][0]": ""}
    ),
    "returns the schedule with most visits": Mistake(
        "pass up", {"max(best.values())": "best[max(best)]"}
    ),
    "divides in integers": Mistake("a fraction", {"n / N": "n // N"}),
}

_TICKS = {
    "ticks at the rate 1/d": Mistake("chance m/d", {"m / d": "1 / d"}),
    "does not move on a tick": Mistake(
        "moves on a tick too",
        {"tick * P @ values\n        while": "tick * values[:, None]\n        while"},
    ),
    "reverses the policy": Mistake(
        "j ticks heard", {"return values, policy": "return values, policy[::-1]"}
    ),
    "keeps one rule for all ticks": Mistake(
        "j ticks heard", {"return values, policy": "return values, policy[[0] * m]"}
    ),
    "transposes P": Mistake("from s to t", {"P @": "P.transpose(2, 1, 0) @"}, TICKS_BY_SWEEPS),
    "sweeps d times": Mistake("converge", {"20 * d // m": "d"}, TICKS_BY_SWEEPS),
    "sweeps 1,000 times": Mistake("converge", {"20 * d // m": "1000"}, TICKS_BY_SWEEPS),
    "stops at a change of 1e-4": Mistake(
        "converge",
        {
            "            values = Q": (
                "            if abs(Q.max(axis=1) - values).max() < 1e-4:\n"
                "                break\n"
                "            values = Q"
            )
        },
        TICKS_BY_SWEEPS,
    ),
    "does not pay for the last step": Mistake(
        "that step pays", {"Q = r +": "Q = r * (1 - tick * (j == m - 1)) +"}, TICKS_BY_SWEEPS
    ),
    "swaps a tick and no tick": Mistake(
        "ticks at once", {"= m / d,": "= 1 - m / d,"}, TICKS_BY_SWEEPS
    ),
    "ends one tick late": Mistake(
        "ends the episode",
        {"reversed(range(m))": "reversed(range(m + 1))", "policy[j]": "policy[min(j, m - 1)]"},
        TICKS_BY_SWEEPS,
    ),
    "solves each phase alone": Mistake("all m phases", {" + tick * after": ""}, TICKS_BY_SWEEPS),
    "plans for a deadline": Mistake(
        "not a deadline",
        {
            "20 * d // m": "d // m",
            "((1 - tick) * values + tick * after)": "values",
            "after, values = values, np.zeros(len(P))": "pass",
        },
        TICKS_BY_SWEEPS,
    ),
    "discounts twice": Mistake(
        "no other discount", {"Q = r + P @": "Q = r + (1 - 1 / d) * P @"}, TICKS_BY_SWEEPS
    ),
    "chooses by the reward alone": Mistake(
        "looks ahead", {"policy[j] = Q.argmax": "policy[j] = r.argmax"}, TICKS_BY_SWEEPS
    ),
    "rounds the phase length": Mistake(
        "need not divide", {"= m / d,": "= 1 / (d // m),"}, TICKS_BY_SWEEPS
    ),
    "improves the policy once": Mistake(
        "until nothing improves", {"while True:": "for _ in range(2):"}
    ),
    "ticks into the last phase": Mistake(
        "all m phases",
        {"after, values = values, np": "after, values = (values if j >= m - 2 else after), np"},
        TICKS_BY_SWEEPS,
    ),
}
_MOMENTS = {
    "doubles one order": Mistake("both orders", {"earlier + earlier.T": "2 * earlier"}),
    "counts i = j twice": Mistake(
        "with itself once", {"earlier.T + np.diag(here)": "earlier.T + 2 * np.diag(here)"}
    ),
    "leaves out i = j": Mistake("with itself once", {"earlier.T + np.diag(here)": "earlier.T"}),
    "counts one order": Mistake("d * d pairs", {"earlier + earlier.T": "earlier"}),
    "pairs only neighbouring steps": Mistake(
        "however far apart", {"(earlier + np.diag(here)) @ M": "np.diag(here) @ M"}
    ),
    "transposes M": Mistake("from s to t", {"@ M": "@ M.T"}),
    "counts d + 1 states": Mistake("s_{d+1} does not", {"range(d)": "range(d + 1)"}),
    "leaves out the start": Mistake("s_1 is `start`", {"np.eye(S)[start]": "M[start]"}),
    "starts in state 0": Mistake("s_1 is `start`", {"np.eye(S)[start]": "np.eye(S)[0]"}),
    "multiplies the means": Mistake(
        "product of the means",
        {"return moments": "N = sum(powers)[start]\n    return np.outer(N, N)"},
        MOMENTS_BY_LOOPS,
    ),
    "takes the steps as independent": Mistake(
        "not independent", {"powers[j - i]": "powers[j][start]"}, MOMENTS_BY_LOOPS
    ),
    "takes the step for the gap": Mistake(
        "the gap between", {"powers[j - i]": "powers[j]"}, MOMENTS_BY_LOOPS
    ),
    "takes powers entry by entry": Mistake(
        "entry by entry", {"np.linalg.matrix_power(M, n)": "M**n"}, MOMENTS_BY_LOOPS
    ),
    "returns the covariance": Mistake(
        "E[N * N]",
        {"return moments": "N = sum(powers)[start]\n    return moments - np.outer(N, N)"},
        MOMENTS_BY_LOOPS,
    ),
    "broadcasts over the wrong axis": Mistake(
        "from s to t", {"[start][:, None] *": "[start] *"}, MOMENTS_BY_LOOPS
    ),
    "squares the chance at i = j": Mistake(
        "product of the means",
        {"np.diag(powers[i][start])": "np.outer(powers[i][start], powers[i][start])"},
        MOMENTS_BY_LOOPS,
    ),
    "takes the gap one short": Mistake(
        "one move apart", {"powers[j - i]": "powers[j - i - 1]"}, MOMENTS_BY_LOOPS
    ),
}
_SENSITIVITY = {
    "forgets to renormalise": Mistake("renormalised", {" - (rows @ V[h + 1])[:, None]": ""}),
    "guards the division": Mistake("tiny", {"G / V[0, start]": "G / (V[0, start] + 1e-12)"}),
    "differentiates W": Mistake("ln W, not of W", {"G / V[0, start]": "G"}),
    "uses V_h": Mistake(
        "only the rewards after it", {"V[h + 1] - (rows @ V[h + 1])": "V[h] - (rows @ V[h])"}
    ),
    "centres on V_h": Mistake("only the rewards after it", {"(rows @ V[h + 1])": "V[h]"}),
    "differentiates in P": Mistake("stays impossible", {"* rows * advantage": "* advantage"}),
    "ignores where the chain is": Mistake("chance of being there", {"here[:, None] * ": ""}),
    "moves before counting": Mistake(
        "chance of being there", {"here[:, None]": "(here @ rows)[:, None]"}
    ),
    "overwrites earlier steps": Mistake("add up", {"policy[h]] += ": "policy[h]] = "}),
    "transposes P": Mistake("from s to t", {"here @ rows": "rows @ here"}),
    "starts in state 0": Mistake("begins in `start`", {"np.eye(S)[start]": "np.eye(S)[0]"}),
    "divides by the value of state 0": Mistake("begins in `start`", {"V[0, start]": "V[0, 0]"}),
    "reverses the policy": Mistake("policy[0] is played first", {"policy[h]": "policy[-1 - h]"}),
    "uses the first rule throughout": Mistake(
        "its own row of the policy", {"policy[h]": "policy[0]"}
    ),
    "takes a coarse difference": Mistake(
        "finite difference", {"1e-6": "1e-3"}, SENSITIVITY_BY_ONE_SIDE
    ),
    "uses the optimal values": Mistake(
        "the given policy",
        {"r[states, policy[h]] + P[states, policy[h]] @ V[h + 1]": "(r + P @ V[h + 1]).max(1)"},
    ),
    "pays by action 0": Mistake("the actions that it plays", {"r[states, policy[h]]": "r[:, 0]"}),
    "moves forward by action 0": Mistake("forward", {"here @ rows": "here @ P[:, 0]"}),
    "keeps only the softmax's diagonal": Mistake(
        "renormalised", {"V[h + 1] - (rows @ V[h + 1])[:, None]": "V[h + 1] * (1 - rows)"}
    ),
    "divides by each step's value": Mistake(
        "one W",
        {
            "* rows * advantage": "* rows * advantage / max(here @ V[h], 1e-300)",
            "G / V[0, start]": "G",
        },
    ),
}

_CUT = {
    "pours by value": Mistake("pulls it down", {"known * (v - level)": "known * v"}),
    "fills the unknown first": Mistake(
        "raises it", {"known * (v - level)": "np.where(known, v, 2)"}
    ),
    "ignores what is known": Mistake("own value plays no part", {"known * (v - level)": "v"}),
    "fills the worst first": Mistake("best states first", {"argsort(-scores)": "argsort(scores)"}),
    "starts from nothing": Mistake(
        "lower bound", {"lower.copy()": "np.zeros(len(v))", "upper[t] - lower[t]": "upper[t]"}
    ),
    "adds the whole upper bound": Mistake("upper bound", {"upper[t] - lower[t]": "upper[t]"}),
    "returns the row after Cut": Mistake(
        "before Cut", {"            return p\n": "            return p * known / p[known].sum()\n"}
    ),
    "leaves the spare mass unspent": Mistake(
        "sum to 1", {"in np.argsort(-scores)": "in np.argsort(-scores)[: (scores >= 0).sum()]"}
    ),
    "compares with the mean value": Mistake(
        "the best ratio itself", {"known * (v - level)": "known * (v - v[known].mean())"}
    ),
    "compares with the ratio at the lower bounds": Mistake(
        "the best ratio itself",
        {"(v - level)": "(v - lower[known] @ v[known] / lower[known].sum())"},
    ),
    "divides by all the mass": Mistake(
        "known mass alone", {"known * (v - level)": "known * v - level"}, CUT_ROW_BY_BISECTION
    ),
    "bisects five times": Mistake("within 1e-6", {"range(50)": "range(5)"}, CUT_ROW_BY_BISECTION),
    "takes the states in index order": Mistake(
        "need not come first",
        {"np.argsort(-scores)": "np.argsort(np.sign(-scores), kind='stable')"},
    ),
    "fills the unknown last": Mistake(
        "pulls it down", {"known * (v - level)": "np.where(known, v, -1)"}
    ),
    "uses only one unknown successor": Mistake(
        "every unknown successor",
        {
            "known * (v - level)": (
                "np.where(known, v - level, 9 * np.eye(len(v))[known.argmin()] - 9)"
            )
        },
    ),
    "takes the better of two greedy rows": Mistake(
        "Judge each",
        {
            "    level = v.min() - 1\n": (
                "    rows = [pour(np.where(known, v, x)) for x in (-1, v[known].max() - 1e-9)]\n"
                "    return max(rows, key=lambda p: p[known] @ v[known] / p[known].sum())\n"
            )
        },
    ),
    "sorts by weighted value": Mistake(
        "widest interval",
        {"argsort(-scores)": "argsort(-scores * upper)"},
        CUT_ROW_BY_BISECTION,
    ),
}
_CONDITIONED = {
    "returns Cut": Mistake("trouble later", {" * safe\n": "\n"}),
    "looks one step ahead": Mistake(
        "to the end of the episode",
        {"return": "    safe = (P * ~unknown)[range(S), policy[h]].sum(1)\n    return"},
    ),
    "weights by the state that it leaves": Mistake(
        "where a move lands", {"* safe\n": "* safe[:, None]\n"}
    ),
    "stores the steps backwards": Mistake("Q[0] is for the first", {"Q[h] =": "Q[H - 1 - h] ="}),
    "reverses the policy": Mistake("policy[0] is played first", {"policy[h]": "policy[H - 1 - h]"}),
    "uses the first rule throughout": Mistake(
        "its own row of the policy", {"policy[h]": "policy[0]"}
    ),
    "does not rescale": Mistake("sums to 1", {" / np.where(safe > 0, safe, 1)[:, None]": ""}),
    "rescales the columns": Mistake("sums to 1", {"safe, 1)[:, None]": "safe, 1)"}),
    "keeps the unknown triples": Mistake("True marks", {"unknown, 0, P": "unknown, P, 0"}),
    "transposes P": Mistake("from s to t", {"unknown, 0, P": "unknown, 0, P.transpose(2, 1, 0)"}),
    "reads action 0's unknown triples": Mistake(
        "the action played", {"np.where(unknown,": "np.where(unknown[:, :1],"}
    ),
    "guards the division": Mistake("tiny", {"np.where(safe > 0, safe, 1)": "(safe + 1e-12)"}),
    "takes a dead end as safe": Mistake(
        "no safe path",
        {"Q[h] = weights": "safe[safe == 0] = 1\n        Q[h] = weights"},
    ),
    "looks past the last step": Mistake(
        "Nothing after step H", {"np.ones(S)  #": "(P * ~unknown)[range(S), policy[-1]].sum(1)  #"}
    ),
    "takes safe as yes or no": Mistake("half as safe", {"* safe\n": "* (safe > 0)\n"}),
    "looks ahead with this step's rule": Mistake(
        "the later steps",
        {
            "        weights = np": (
                "        moves = (P * ~unknown)[range(S), policy[h]]\n"
                "        safe = np.linalg.matrix_power(moves, H - 1 - h).sum(axis=1)\n"
                "        weights = np"
            )
        },
    ),
    "drops a whole pair": Mistake(
        "Only the triple", {"np.where(unknown,": "np.where(unknown.any(axis=2, keepdims=True),"}
    ),
    "plays state 0's action everywhere": Mistake("in that state", {"policy[h]]": "policy[h, 0]]"}),
    "lets a dead end's NaN spread": Mistake(
        "must not spoil",
        {
            "safe = weights.sum(axis=1)": (
                "total = weights.sum(axis=1, keepdims=True)\n"
                "        safe = (weights / total * total).sum(axis=1)"
            )
        },
    ),
}
_MASS = {
    "counts N0 as unknown": Mistake(
        "seen N0 times is known", {"n < N0": "n <= N0", "arange(N0)": "arange(N0 + 1)"}
    ),
    "uses the Poisson limit": Mistake("binomial", {"(n - j) * np.log1p(-q)": "-n * q"}),
    "counts the unknown successors": Mistake("weighted by", {"(q * np.exp": "(np.exp"}),
    "returns the known mass": Mistake(
        "everything is unknown", {"return total": "return 1 - total"}, MASS_BY_LOG_GAMMA
    ),
    "sums only the last count": Mistake(
        "Every count below N0", {"range(min(N0, n + 1))": "[min(N0 - 1, n)]"}, MASS_BY_LOG_GAMMA
    ),
    "leaves out the count 0": Mistake(
        "seen 0 times", {"range(min": "range(1, min"}, MASS_BY_LOG_GAMMA
    ),
    "leaves out the binomial coefficient": Mistake("in any order", {"log_choose + j": "j"}),
    "plugs in the expected count": Mistake(
        "random", "def unknown_mass(p, n, N0):\n    return p[n * p < N0].sum()"
    ),
    "takes the logarithm of 0": Mistake("0 and 1", {"p[(p > 0) & (p < 1), None]": "p[:, None]"}),
    "takes a sure successor as known": Mistake(
        "even a sure one", {"q * (n < N0)": "0"}, MASS_BY_LOG_GAMMA
    ),
    "drops the smallest entries": Mistake("1e-10", {"(p > 0)": "(p > 1e-9)"}),
    "guards the logarithm": Mistake("1e-10", {"np.log(q)": "np.log(q + 1e-12)"}),
    "overflows": Mistake("OverflowError", _MASS_BY_PRODUCTS),
    "draws n + 1": Mistake("n draws", {"    if n < N0:": "    n += 1\n    if n < N0:"}),
    "swaps p and 1 - p": Mistake(
        "its own chance",
        {"j * log(q) + (n - j) * log(1 - q)": "(n - j) * log(q) + j * log(1 - q)"},
        MASS_BY_LOG_GAMMA,
    ),
    "takes lgamma(n) for log n!": Mistake(
        "chance of each value", {"lgamma(n + 1)": "lgamma(max(n, 1))"}, MASS_BY_LOG_GAMMA
    ),
    "switches to Poisson above 100 draws": Mistake(
        "hundreds of draws",
        {"(n - j) * np.log1p(-q)": "((n - j) * np.log1p(-q) if n <= 100 else -n * q)"},
    ),
    "multiplies in 64-bit integers": Mistake(
        "too big",
        {
            "np.cumsum(np.log((n - j[:-1]) / j[1:]))": (
                "np.log(np.cumprod(n - j[:-1]) / np.cumprod(j[1:]))"
            )
        },
    ),
}

# Right on small cases, but they would never finish at the size that the problem asks for.
TOO_SLOW = {
    ("ps1", "q1_law"): """
def total_reward_law(P, r, policy, start):
    if len(policy) == 0:
        return np.ones(1)
    law, a = np.zeros(len(policy) + 1), policy[0, start]
    for t, chance in enumerate(P[start, a]):
        law[r[start, a] :][: len(policy)] += chance * total_reward_law(P, r, policy[1:], t)
    return law
""",
    ("ps1", "q2_target"): """
def best_chance(P, r, H, m):
    policy = np.zeros((H, len(P), m), int)

    def chance(h, s, g):
        if g >= m or h == H:
            return float(g >= m)
        Q = [
            sum(p * chance(h + 1, t, g + pay) for t, p in enumerate(row) if p)
            for row, pay in zip(P[s], r[s])
        ]
        policy[h, s, g] = Q.index(max(Q))
        return max(Q)

    return [chance(0, s, 0) for s in range(len(P))], policy
""",
    ("ps2", "q5_pigeonhole"): """
def worst_schedule(N1, caps):
    def best(N, caps):
        if not caps:
            return 0, []
        rests = [best(N + n, caps[1:]) for n in range(min(caps[0], N) + 1)]
        return max((n / N + total, [n, *rest]) for n, (total, rest) in enumerate(rests))

    return best(N1, caps.tolist())[1]
""",
    ("ps4", "q2_conditioned"): """
def conditioned_chain(P, unknown, policy):
    def moves(h, s):
        row = (P * ~unknown)[s, policy[h, s]]
        last = h + 1 == len(policy)
        return [p if last or not p else p * sum(moves(h + 1, t)) for t, p in enumerate(row)]

    Q = np.array([[moves(h, s) for s in range(len(P))] for h in range(len(policy))])
    return Q / Q.sum(axis=2, keepdims=True)
""",
}

# The first two of each problem are also handed in to be graded, as `answers.WRONG`.
MISTAKES = {
    "ps1": {"q1_law": _LAW, "q2_target": _TARGET, "q4_certificate": _CERTIFICATE},
    "ps2": {"q1_budget": _BUDGET, "q3_row": _ROW, "q5_pigeonhole": _PIGEONHOLE},
    "ps3": {"q1_ticks": _TICKS, "q3_moments": _MOMENTS, "q5_sensitivity": _SENSITIVITY},
    "ps4": {"q1_cut": _CUT, "q2_conditioned": _CONDITIONED, "q4_mass": _MASS},
}
