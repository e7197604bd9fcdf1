"""The engine: plain Python that numba speeds up. Private, and safe to skip (see Appendix A).

`plan` finds policies, `evaluation` and `discounted` value them, and `sample` plays them. Kernels do
not check their arguments: the modules above them do.
"""
