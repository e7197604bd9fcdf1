"""Backward induction with proved jumps.

Read `backup`, `held`, `trends` and `proof`, and then `induction`, which puts them together.
"""
