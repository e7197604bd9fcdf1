"""Chapter 12's stored table is what `make verdict` would write today."""

import pandas as pd
import pytest

import hfrl_lib as hf
from book import verdict

TABLE = pd.read_csv(verdict.TABLE)
KEYS = list(TABLE.columns[:7])
RUNS = TABLE.melt(KEYS, var_name="seed", value_name="regret").dropna()
TUNING, REPORT = (RUNS[RUNS.stage == stage] for stage in ("tuning", "report"))


def test_the_tuning_saw_no_reported_task_or_horizon():
    assert set(TUNING.task).isdisjoint(REPORT.task)
    assert set(TUNING.horizon).isdisjoint(REPORT.horizon)
    assert set(verdict.TUNING_SEEDS).isdisjoint(verdict.FINAL_SEEDS)


def test_every_agent_had_the_same_budget():
    runs = TUNING[TUNING.agent != "Uniform"].groupby(["agent", "rewards", "task", "horizon"])
    assert set(runs.power.nunique()) == {7} and set(runs.size()) == {35}


def test_the_choice_weighs_each_task_by_uniform_play():
    """Power 1 has the less regret in total, and power 0 the smaller shares: 0.6 against 0.95."""
    regrets = {"small": {0: 1, 1: 9}, "large": {0: 500, 1: 50}}
    rows = [(*verdict.UNIFORM, "small", 1, 10), (*verdict.UNIFORM, "large", 1, 1000)]
    rows += [
        (*version, power, task, 1, regret)
        for version in verdict.VERSIONS
        for task, by_power in regrets.items()
        for power, regret in by_power.items()
    ]
    tuning = pd.DataFrame(rows, columns=[*verdict.Setting._fields, "task", "horizon", "regret"])
    assert {setting.power for setting in verdict.chosen(tuning)} == {0}


@pytest.mark.parametrize("setting", verdict.chosen(TUNING), ids=str)
def test_a_tuned_agent_still_plays_as_stored(setting):
    """Within the seeds' range, since another machine's rounding may break a tie differently."""
    mine = (REPORT[list(setting._fields)] == list(setting)).all(axis=1)
    stored = REPORT[mine & (REPORT.task == "DeepSea")].regret
    regret = hf.run(setting.built(), hf.envs.deep_sea(8), verdict.EPISODES).regret.sum()
    assert len(stored) == 20 and stored.min() - 0.01 <= regret <= stored.max() + 0.01
