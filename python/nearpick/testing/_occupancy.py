"""How unlikely it is that so many outcomes never occur, in n draws that all have the same chances.

Such counts are independent Poisson variables, given that they sum to n. Both bounds use that, and
take the Poisson means, which may sum to less than n: a lower mean only makes a count of 0 likelier.
"""

import cmath
import math
from collections import Counter
from collections.abc import Callable, Iterable

# The sizes of the two Fourier sums. Larger ones tighten the bound only for thousands of outcomes.
_TURNS_OF_UNUSED = 16
_TURNS_OF_DRAWS = 64


def log_chance_of_sum(draws: int) -> float:
    """That Poisson variables whose means sum to `draws` do so themselves."""
    return draws * math.log(draws) - draws - math.lgamma(draws + 1)


def _grouped(means: Iterable[float]) -> Counter[float]:
    """How many have each mean. If there are many kinds, they are rounded down by up to 0.5%."""
    groups = Counter(means)
    if len(groups) <= 200:
        return groups
    rounded: Counter[float] = Counter()
    for mean, count in groups.items():
        rounded[math.exp(math.floor(200 * math.log(mean)) / 200) if mean > 0 else 0] += count
    return rounded


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(math.exp(middle)) < 0 else (low, middle)
    return math.exp(low)


def surprise_of_unused(means: Iterable[float], draws: int, unused: int) -> float:
    """Minus the logarithm of a bound on the chance that at least `unused` counts are 0.

    The variables are tilted, by t for each count of 0 and z for each draw, until what was seen is
    typical. Its chance is then read from their joint transform. A finite Fourier sum can only add
    other terms, none of them negative, so this is a bound. For 100 outcomes it is within a
    percent of the exact chance.
    """
    groups = _grouped(means)
    rest = max(draws - math.fsum(mean * count for mean, count in groups.items()), 0)

    def mass(mean: float, t: float, z: float) -> float:
        return 1 + (t - 1) * math.exp(-mean * z)

    def extra_unused(t: float) -> float:
        return sum(k * t * math.exp(-m * z) / mass(m, t, z) for m, k in groups.items()) - unused

    def extra_draws(z: float) -> float:
        return z * (rest + sum(k * m / mass(m, t, z) for m, k in groups.items())) - draws

    t = z = 1.0
    for _ in range(20):
        t = _root(extra_unused, 0, 30)
        z = _root(extra_draws, 0, 10)

    tilted = 1e-9  # More than the rounding of the sums.
    for b in range(_TURNS_OF_DRAWS):
        angle = 2j * math.pi * b / _TURNS_OF_DRAWS
        step = z * (cmath.exp(angle) - 1)
        phase = cmath.exp(
            rest * step - 2j * math.pi * (b * draws % _TURNS_OF_DRAWS) / _TURNS_OF_DRAWS
        )
        terms = [
            (cmath.exp(m * step), math.exp(-m * z), mass(m, t, z), k) for m, k in groups.items()
        ]
        for a in range(_TURNS_OF_UNUSED):
            turn = cmath.exp(2j * math.pi * a / _TURNS_OF_UNUSED)
            transform = math.prod(
                ((drawn + (t * turn - 1) * empty) / whole) ** k for drawn, empty, whole, k in terms
            )
            tail = sum((t * turn) ** -more for more in range(_TURNS_OF_UNUSED))
            term = phase * transform * tail * turn ** -(unused % _TURNS_OF_UNUSED)
            tilted += term.real / (_TURNS_OF_UNUSED * _TURNS_OF_DRAWS)

    scale = math.fsum(k * math.log(mass(m, t, z)) for m, k in groups.items())
    scale += draws * (z - 1 - math.log(z)) - unused * math.log(t)
    return log_chance_of_sum(draws) - scale - math.log(tilted)
