"""The library of *Horizon-Free Reinforcement Learning*.

The public names are those below, and those in the `__all__` of `envs`, `bounds`, `chains`,
`planning`, `plots`, `study` and `widgets`. "HF" in a docstring is the 2022 paper, and "MVP" the
2020 one.
"""

from hfrl_lib import bounds, chains, envs, planning
from hfrl_lib.agents import guaranteed as _guaranteed  # noqa: F401  # now, for a steady fingerprint
from hfrl_lib.agents.base import Task
from hfrl_lib.agents.collect_on_sight import CollectOnSight
from hfrl_lib.agents.horizon_free import HorizonFree
from hfrl_lib.agents.mvp import MVP
from hfrl_lib.agents.psrl import PSRL
from hfrl_lib.agents.q_learning import QLearning
from hfrl_lib.agents.rmis import RMIS
from hfrl_lib.agents.ucbvi import UCBVI
from hfrl_lib.agents.uniform import Uniform
from hfrl_lib.certificates import Certificate, certify
from hfrl_lib.episode import Episode, simulate
from hfrl_lib.gym import from_gymnasium, to_gymnasium
from hfrl_lib.mdp import MDP, max_total_reward, rescaled
from hfrl_lib.planning import evaluate, solve
from hfrl_lib.policy import Policy
from hfrl_lib.runs import Result, run
from hfrl_lib.sweeps import sweep

__version__ = "0.3.0"

__all__ = [
    "MDP",
    "MVP",
    "PSRL",
    "RMIS",
    "UCBVI",
    "Certificate",
    "CollectOnSight",
    "Episode",
    "HorizonFree",
    "Policy",
    "QLearning",
    "Result",
    "Task",
    "Uniform",
    "bounds",
    "certify",
    "chains",
    "envs",
    "evaluate",
    "from_gymnasium",
    "max_total_reward",
    "planning",
    "rescaled",
    "run",
    "simulate",
    "solve",
    "sweep",
    "to_gymnasium",
]
