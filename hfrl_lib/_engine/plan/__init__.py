"""Backward induction, with jumps that are guessed and then proved (Appendix A).

`backup` takes one true step. `pattern` holds the choices of a period of steps fixed, `guess` finds
a polynomial in time that V would then follow, and `certificate`, with `rivals`, proves how far it
does. `stepping`,
`jumping` and `induction` put them together.
"""
