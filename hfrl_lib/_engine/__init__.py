"""The engine: plain Python that numba speeds up. Private, and safe to skip (see Appendix A).

`plan` finds policies, `evaluation` and `discounted` value them, and `sample` plays them.

Kernels do not check their arguments. The modules above them do, and pass writable, C-ordered
arrays of one type, so that each kernel is compiled once.
"""
