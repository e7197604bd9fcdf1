"""Many runs at once, in parallel and with a cache (Appendix B)."""

from hfrl_lib.sweeps.grid import sweep

__all__ = ["sweep"]
