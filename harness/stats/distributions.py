"""Quantiles and tails from scipy.special, which loads far faster than scipy.stats."""

from statistics import NormalDist

LEVEL = 0.05
Z = NormalDist().inv_cdf(1 - LEVEL / 2)


def t_quantile(probability: float, freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, probability))


def t_tail(t: float, freedom: float) -> float:
    """P(T >= t)."""
    from scipy.special import stdtr

    return float(stdtr(freedom, -t))
