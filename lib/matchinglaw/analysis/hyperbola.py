"""Herrnstein's hyperbola, R = k r / (r + rₑ)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares

from matchinglaw.analysis.estimates import Estimate, Undetermined, with_error


class HyperbolaFit(NamedTuple):
    """The ceiling `k`, the reinforcement rate `re` that gives half of it, and the share of variance `explained`."""

    k: Estimate
    re: Estimate
    explained: float

    def predict(self, reinforcement: ArrayLike) -> np.ndarray:
        rate = np.asarray(reinforcement)
        return self.k * rate / (rate + self.re)


def fit_hyperbola(reinforcement: ArrayLike, responses: ArrayLike) -> HyperbolaFit:
    """Fit rates of `responses` against the rates of `reinforcement` that they obtained, by least squares.

    Intervals treat points as independent. Raises `Undetermined` if the points do not bend enough to place both
    parameters within a factor of ten.

    >>> rate = np.array([5, 10, 20, 40, 80, 160])
    >>> fit = ml.fit_hyperbola(rate, 100 * rate / (rate + 20))
    >>> round(fit.k), round(fit.re)
    (100, 20)
    """
    r, y = np.asarray(reinforcement, dtype=float), np.asarray(responses, dtype=float)
    if r.ndim != 1 or r.shape != y.shape or not (np.isfinite([r, y]).all() and (r >= 0).all() and (y >= 0).all()):
        raise ValueError("reinforcement and responses must be lists of equal length, of finite rates of 0 or more.")
    if len(np.unique(r[r > 0])) < 3 or not np.ptp(y):
        raise Undetermined("A hyperbola needs three or more different reinforcement rates, and responses that vary.")
    # Working in logarithms keeps both parameters positive, and makes their intervals relative.
    start = np.log([y.max(), np.median(r[r > 0])])

    def residuals(logs: np.ndarray) -> np.ndarray:
        k, re = np.exp(logs)
        return (k * r / (r + re) - y) / y.max()

    fit = least_squares(residuals, start, bounds=(start - 15, start + 15), gtol=1e-14)
    variance = np.diag(np.linalg.pinv(fit.jac.T @ fit.jac, rcond=0)) * 2 * fit.cost / (len(r) - 2)
    logs = [with_error(value, error, len(r) - 2) for value, error in zip(fit.x, np.sqrt(abs(variance)), strict=True)]
    if max(each.high - each for each in logs) > np.log(10) or abs(fit.x - start).max() > 7:
        raise Undetermined("The points lie too near a straight or level line to determine both k and re.")
    k, re = (Estimate(*np.exp([each, each.low, each.high])) for each in logs)
    return HyperbolaFit(k, re, float(1 - np.mean((fit.fun * y.max()) ** 2) / y.var()))
