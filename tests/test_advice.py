"""What the library tells a user: its help pages, and its advice on a mistake."""

import inspect
import pydoc

import pytest

import hfrl_lib as hf
from hfrl_lib import plots, study, widgets

MODULES = [hf, hf.envs, hf.bounds, hf.chains, hf.planning, plots, study, widgets]


def test_no_help_page_spells_out_the_union_behind_array_like():
    public = [getattr(module, name) for module in MODULES for name in module.__all__]
    buried = {
        thing.__module__
        for thing in public
        if not inspect.ismodule(thing) and "_SupportsArray" in pydoc.render_doc(thing)
    }
    assert not buried, "these need `from __future__ import annotations`"


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: hf.Policy.stationary([[1, 0], [0, 0.0]]), "every state needs an action"),
        (lambda: hf.Policy([(3, [[1, 0], [0, 0.0]])]), "every state needs an action"),
        (lambda: hf.MDP([[[1, 0]], [[0, 1]]], [[0], [0]], 3, [0, 0]), "at least one state"),
        (lambda: hf.MDP([[[1, 0]], [[0, 0]]], [[0], [0]], 3), "self-loop"),
        (lambda: hf.bounds.variance([[0, 0], [1, 3]], [0, 1]), r"p\[1\] sums to 4.*divide"),
    ],
)
def test_the_advice_on_a_row_fits_what_the_row_is(mistake, advice):
    with pytest.raises(ValueError, match=advice):
        mistake()
