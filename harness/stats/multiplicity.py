"""Many tests at once."""

from collections.abc import Sequence

import numpy as np


def holm(p_values: Sequence[float] | np.ndarray) -> list[float]:
    """Holm's adjusted p-values: rejecting those under 5% makes any false rejection a 5% risk at most."""
    raw = np.asarray(p_values, dtype=float)
    order = np.argsort(raw, kind="stable")
    adjusted = np.empty(len(raw))
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return np.minimum(adjusted, 1.0).tolist()


def fisher(p_values: Sequence[float]) -> float:
    """Fisher's combination of independent p-values."""
    from scipy.special import chdtrc

    logs = np.log(np.maximum(p_values, np.finfo(float).tiny))
    return float(chdtrc(2 * len(p_values), -2 * logs.sum()))
