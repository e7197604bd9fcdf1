"""Exact samples of an episode. Read `sampling`, and then `halving`."""
