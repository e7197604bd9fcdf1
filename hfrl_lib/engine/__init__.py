"""The engine: plain Python that numba speeds up. Private, and safe to skip (see Appendix A).

To follow the planner, read `backup`, `held`, `trends` and `proof`, and then `induction`, which
puts them together. For the sampler, read `sampling` and `halving`.

Kernels do not check their arguments. The modules above them do, and pass writable, C-ordered
arrays of one type, so that each kernel is compiled once.
"""
