"""A Markov chain's transition counts, drawn by halving its path again and again (Appendix A)."""

from hfrl_lib._engine.jit import (
    IntMatrix,
    IntVector,
    Matrix,
    allocating,
    float_rows,
    floats,
    heed,
    int_rows,
    ints,
)
from hfrl_lib._engine.moves import Moves
from hfrl_lib._engine.numerics import multiply
from hfrl_lib._engine.rules import fill_matrix
from hfrl_lib._engine.sample.draws import Stream, multinomial, pick, uniform


@allocating
def chain_counts(
    stream: Stream, moves: Moves, rule: IntVector, mixtures: Matrix, state: int, steps: int
) -> tuple[IntMatrix, int]:
    """The transition counts (S + 1, S + 1) and the last state of `steps` steps from `state`."""
    size, levels = len(rule) + 1, 1
    while steps >> levels:
        levels += 1
    powers = float_rows(levels * size, size)  # the chain over 1, 2, 4, … steps
    fill_matrix(moves, rule, mixtures, powers[:size])
    for level in range(1, levels):
        half = powers[(level - 1) * size : level * size]
        multiply(half, half, powers[level * size : (level + 1) * size])
        heed(level, size * size * size)
    blocks, halves = int_rows(size, size), int_rows(size, size)  # by where they start and end
    odds, spare, through = floats(size), floats(size), ints(size)
    for level in range(levels - 1, -1, -1):
        half = powers[level * size : (level + 1) * size]
        for s in range(size):
            for t in range(size):
                if blocks[s][t] > 0:  # draw their midpoints
                    for m in range(size):
                        odds[m] = half[s][m] * half[m][t]
                    multinomial(stream, blocks[s][t], odds, spare, through)
                    for m in range(size):
                        halves[s][m] += through[m]
                        halves[m][t] += through[m]
                    blocks[s][t] = 0
            heed(level * size + s, 20 * size * size)
        if steps >> level & 1:  # each binary digit adds a block of that length
            end = pick(uniform(stream), half[state], 0, size)
            halves[state][end] += 1
            state = end
        blocks, halves = halves, blocks
    return blocks, state
