"""Smoothing labels by total variation: the convex relaxation of a Potts model.

Each cell has shares u of the classes, which sum to 1. This lowers Σ cost · u + Σ weight · |∇u| by
primal-dual steps. The dual of ∇u is a flow, whose size the weight bounds. A step looks one cell
away, so n steps depend on nothing further than n cells.

Planes are flat, with `margin(width)` zeros before their cells and at least as many after.
"""

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES

_PRIMAL_STEP = 0.5
_DUAL_STEP = 1 / (8 * _PRIMAL_STEP)  # The most that converges, as |∇|² ≤ 8.
_NEWTON_STEPS = 2  # Towards shares that sum to 1. They are exact where two classes compete.


@helper
def margin(width: int) -> int:
    return simd.padded(width, LANES) + LANES


@kernel
def relax(
    costs: Array, weights: Array, height: int, width: int, n_steps: int, state: Output
) -> None:
    """Improve `state`, (3, n_classes, length): the shares, the flow across and the flow down.

    `costs` is (n_classes, length), and `weights` is one plane, above 0 throughout. All are float32.
    """
    first = margin(width)
    end = first + height * width
    # Nothing flows out of the last column or the last row.
    steps = np.zeros((2, len(weights)), np.float32)
    for y in range(height):
        for x in range(width):
            steps[0, first + y * width + x] = _DUAL_STEP if x < width - 1 else 0
            steps[1, first + y * width + x] = _DUAL_STEP if y < height - 1 else 0

    shares = state[0]
    across = state[1]
    down = state[2]
    ahead = shares.copy()  # The shares, carried on by their last change.
    moved = np.empty((len(shares), LANES), np.float32)
    for _ in range(n_steps):
        for number in range(len(shares)):
            for i in range(first, end, LANES):
                _raise_flows(ahead, weights, steps, number, i, width, across, down)
        for i in range(first, end, LANES):
            _move_shares(costs, across, down, i, width, moved, shares, ahead)


@lean_helper
def _raise_flows(
    ahead: Array,
    weights: Array,
    steps: Array,
    number: int,
    i: int,
    width: int,
    across: Array,
    down: Array,
) -> None:
    own = simd.load(ahead, (number, i))
    rise_across = simd.load(ahead, (number, i + 1)) - own
    rise_down = simd.load(ahead, (number, i + width)) - own
    x = simd.fma(rise_across, simd.load(steps, (0, i)), simd.load(across, (number, i)))
    y = simd.fma(rise_down, simd.load(steps, (1, i)), simd.load(down, (number, i)))
    limit = simd.load(weights, i)
    factor = limit / simd.maximum(limit, simd.sqrt(simd.fma(x, x, y * y)))
    simd.store(across, (number, i), x * factor)
    simd.store(down, (number, i), y * factor)


@lean_helper
def _move_shares(
    costs: Array,
    across: Array,
    down: Array,
    i: int,
    width: int,
    moved: Array,
    shares: Array,
    ahead: Array,
) -> None:
    zero = simd.full(np.float32(0), 1, 1)
    highest = zero - np.inf
    for number in range(len(moved)):
        inflow = simd.load(across, (number, i)) - simd.load(across, (number, i - 1))
        inflow += simd.load(down, (number, i)) - simd.load(down, (number, i - width))
        gain = inflow - simd.load(costs, (number, i))
        value = simd.fma(gain, _PRIMAL_STEP, simd.load(shares, (number, i)))
        simd.store(moved, (number, 0), value)
        highest = simd.maximum(highest, value)

    # The nearest shares are what lies above some threshold, which is at least this.
    threshold = highest - 1.0
    for _ in range(_NEWTON_STEPS):
        total = count = zero
        for number in range(len(moved)):
            excess = simd.load(moved, (number, 0)) - threshold
            total += simd.maximum(excess, 0.0)
            count = simd.select(excess <= 0.0, count, count + 1.0)
        threshold += (total - 1.0) / count

    for number in range(len(moved)):
        share = simd.maximum(simd.load(moved, (number, 0)) - threshold, 0.0)
        simd.store(ahead, (number, i), share + share - simd.load(shares, (number, i)))
        simd.store(shares, (number, i), share)
