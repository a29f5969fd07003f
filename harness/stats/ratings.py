"""Bradley-Terry ratings, and the logistic regression behind them."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from harness.stats.design import Design
from harness.stats.intervals import Estimate
from harness.stats.resampling import bootstrap_weights, widening

MEAN_RATING = 1000.0
POINTS_PER_LOGIT = 400 / math.log(10)
RIDGE = 1e-6  # keeps the fit finite and unique, and moves no printed figure


class Battle(NamedTuple):
    first: str
    second: str
    outcome: float  # for `first`: 1 a win, 0.5 a tie, 0 a loss, or the chance of a win
    question: Hashable


@dataclass(frozen=True)
class Ratings:
    players: dict[str, Estimate]  # best first
    smoothed: bool  # some players never lost (or never won) against the rest, so each pair got one more tie


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def fit_logistic(features: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Newton's method, for targets anywhere from 0 to 1. There is no intercept."""

    def loss(coefficients: np.ndarray) -> float:
        logits = features @ coefficients
        return (
            weights @ (np.logaddexp(0, logits) - targets * logits) + RIDGE * coefficients @ coefficients / 2
        )

    fitted = np.zeros(features.shape[1])
    least = loss(fitted)
    for _ in range(100):
        chances = sigmoid(features @ fitted)
        gradient = features.T @ (weights * (chances - targets)) + RIDGE * fitted
        hessian = (features.T * (weights * chances * (1 - chances))) @ features + RIDGE * np.eye(len(fitted))
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-9:
            return fitted - step
        while (lower := loss(fitted - step)) > least and np.abs(step).max() > 1e-12:
            step /= 2
        fitted, least = fitted - step, lower
    return fitted


def leagues(battles: Sequence[Battle]) -> list[list[Battle]]:
    """Split battles into groups whose players are linked by some chain of them. Only those can be rated."""
    players, first, second = _numbered(battles)
    met = np.zeros((len(players), len(players)), bool)
    met[first, second] = met[second, first] = True
    league = _reach(met).argmax(axis=1)[first]
    return [
        [battles[place] for place in np.flatnonzero(league == number).tolist()]
        for number in np.unique(league)
    ]


def bradley_terry(battles: Sequence[Battle]) -> Ratings:
    """Maximum-likelihood ratings of one league, centred on 1000; 400 points are odds of ten to one.

    Intervals resample whole questions, since the battles on one question are not independent.
    """
    if len(leagues(battles)) != 1:
        raise ValueError("Some of these players are not linked by any battle.")
    players, first, second = _numbered(battles)
    size, outcomes = len(players), np.array([battle.outcome for battle in battles], dtype=float)
    cells = np.concatenate([first * size + second, second * size + first])
    met = np.bincount(cells, minlength=size**2).reshape(size, size) > 0
    rows, columns = np.nonzero(np.triu(met))
    features = np.eye(size)[rows] - np.eye(size)[columns]

    def fit(weights: np.ndarray) -> tuple[np.ndarray, bool]:
        credit = np.concatenate([weights * outcomes, weights * (1 - outcomes)])
        wins: np.ndarray = np.bincount(cells, credit, size**2).reshape(size, size)
        unbounded = not _reach(wins > 0).all()
        if unbounded:
            wins = wins + met / 2
        games = (wins + wins.T)[rows, columns]
        strengths = fit_logistic(features, wins[rows, columns] / np.maximum(games, 1e-300), games)
        return MEAN_RATING + POINTS_PER_LOGIT * (strengths - strengths.mean()), unbounded

    ratings, smoothed = fit(np.ones(len(battles)))
    design = Design(len(battles), [battle.question for battle in battles])
    errors = np.std([fit(weights)[0] for weights in bootstrap_weights(design)], axis=0, ddof=1)
    estimates = {}
    for place in np.argsort(-ratings, kind="stable"):
        value, margin = float(ratings[place]), float(widening(design) * errors[place])
        spread = margin > 1e-6  # resamples that all agree say nothing about the uncertainty
        estimates[players[place]] = (
            Estimate(value, value - margin, value + margin) if spread else Estimate(value)
        )
    return Ratings(estimates, smoothed)


def _numbered(battles: Sequence[Battle]) -> tuple[list[str], np.ndarray, np.ndarray]:
    players = sorted({name for battle in battles for name in (battle.first, battle.second)})
    number = {name: place for place, name in enumerate(players)}
    first = np.array([number[battle.first] for battle in battles], dtype=int)
    return players, first, np.array([number[battle.second] for battle in battles], dtype=int)


def _reach(edges: np.ndarray) -> np.ndarray:
    """Which players can be reached from which along the edges."""
    reach = edges | np.eye(len(edges), dtype=bool)
    for _ in range(len(edges).bit_length()):
        reach = reach @ reach
    return reach
