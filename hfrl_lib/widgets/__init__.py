"""Figures that move, both in JupyterLab and on a page with no kernel behind it."""

from hfrl_lib.widgets._slider import slider
from hfrl_lib.widgets._steps import step_through

__all__ = ["slider", "step_through"]
