"""Exact samples of an episode. Read `sampling`, `walking` and `halving`, in that order."""
