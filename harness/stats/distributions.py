"""Quantiles and tails from scipy.special, which loads far faster than scipy.stats."""

import math
from statistics import NormalDist

LEVEL = 0.05
Z = NormalDist().inv_cdf(1 - LEVEL / 2)


def normal_quantile(probability: float) -> float:
    return NormalDist().inv_cdf(probability)


def normal_two_sided(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def t_quantile(probability: float, freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, probability))


def t_tail(t: float, freedom: float) -> float:
    """P(T >= t)."""
    from scipy.special import stdtr

    return float(stdtr(freedom, -t))
