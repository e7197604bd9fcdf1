"""The engine: plain Python that numba speeds up. Private, and safe to skip (see Appendix A).

Kernels do not check their arguments. The modules above them do, and pass writable, C-ordered
float64 or int64 arrays, so that each kernel is compiled once.
"""
