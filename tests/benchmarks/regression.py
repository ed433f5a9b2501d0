"""Fits the two parts of the scorer by penalised maximum likelihood."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from langchain_octopus.selection.features.need import REASONS
from langchain_octopus.selection.scorer import FAINTEST_REASON, Reason

_MATCH_PENALTY = 0.1
_CONDITION_PENALTY = 1.0
_EMPHASIS = 4
"""A needed tool counts so many times, which fits the low chances, where the cut is, more closely.

That multiplies all odds by the same factor, which is taken out again.
"""

_NEVER_RAISES = ("already_called", "writes", "writes_in_a_lookup", "unasked_removal")
_NEVER_LOWERS = ("companion_of_many", "past_uses")
_WRITE_IN_A_LOOKUP = -3.5
"""At most. A spare tool that writes costs more than its tokens, which no label shows."""
_OF_STATED_REASONS = ("already_called",)
"""A task counts at face value, however far the conversation has come."""
_LEAST_WEIGHT = {"prerequisite": -2.0}
"""Most sets give every id in the request, so that none of their labels is a lookup."""


def fit_match(names, features, labels, weights):
    """Logistic regression. The first feature is the constant."""
    mean, spread = _scale(features)
    mean[0] = 0
    standard = (features - mean) / spread
    penalty = np.r_[0, np.full(len(names) - 1, _MATCH_PENALTY)]

    def loss(slopes):
        logits = standard @ slopes
        value = weights @ (np.logaddexp(0, logits) - labels * logits) + penalty @ slopes**2
        return value, standard.T @ (weights * (expit(logits) - labels)) + 2 * penalty * slopes

    slopes = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x / spread
    slopes[0] -= slopes @ mean
    return _rounded(names, slopes)


def fit_need(names, strengths, conditions, labels, weights):
    """The weight and power of each reason, and each kind's weights for the conditions `names`."""
    kinds = list(dict.fromkeys(REASONS.values()))
    kind_of = np.array([kinds.index(kind) for kind in REASONS.values()])
    mean, spread = _scale(conditions)
    standard = ((conditions - mean) / spread).astype(np.float32)
    weights = weights * np.where(labels, _EMPHASIS, 1) / _EMPHASIS**0.5
    samples, reasons = np.nonzero(strengths > FAINTEST_REASON)
    cells = samples * len(kinds) + kind_of[reasons]
    # Centred and shrunk, so that the optimiser finds the weight and the power alike in scale.
    logs = (np.log(strengths[samples, reasons]) + 3) / 4
    is_shared = np.array([kind != "stated" for kind in kinds])[:, None]

    def unpack(values):
        weight, power, slopes = np.split(values, [len(REASONS), 2 * len(REASONS)])
        return weight, power, slopes.reshape(len(kinds), len(names))

    def loss(values):
        weight, power, slopes = unpack(values)
        by_kind = (standard @ slopes.T.astype(np.float32)).ravel()
        odds = np.exp(np.minimum(by_kind[cells] + power[reasons] * logs + weight[reasons], 12))
        total = np.bincount(samples, odds, len(labels)) + 1e-5
        pull = odds * (weights * (1 / (1 + total) - labels / total))[samples]
        by_cell = np.bincount(cells, pull, len(by_kind)).reshape(-1, len(kinds))
        # Each kind's slopes are drawn toward those of the others, and all toward zero.
        drawn = slopes - is_shared * 0.8 * (slopes * is_shared).sum(axis=0) / is_shared.sum()
        value = weights @ (np.log1p(total) - labels * np.log(total))
        value += _CONDITION_PENALTY * (slopes * drawn).sum()
        value += 0.05 * ((power - 4) ** 2).sum() + 0.01 * ((weight + 3) ** 2).sum()
        return value, np.r_[
            np.bincount(reasons, pull, len(REASONS)) + 0.02 * (weight + 3),
            np.bincount(reasons, pull * logs, len(REASONS)) + 0.1 * (power - 4),
            (by_cell.astype(np.float32).T @ standard + 2 * _CONDITION_PENALTY * drawn).ravel(),
        ]

    bounds = [(_least_weight(name), None) for name in REASONS] + [
        (4 if name in _LEAST_WEIGHT else 2, 8) for name in REASONS
    ]
    bounds += [
        _slope_bounds(kind, *pair) for kind in kinds for pair in zip(names, spread, strict=True)
    ]
    start = np.r_[[-3] * len(REASONS), [4] * len(REASONS), np.zeros(len(kinds) * len(names))]
    options = {"maxiter": 600, "ftol": 1e-7}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    weight, power, slopes = unpack(found)
    power, slopes = power / 4, slopes / spread
    weight = weight + 3 * power - (slopes @ mean)[kind_of] - np.log(_EMPHASIS)
    return (
        {
            name: Reason(weight=round(weight[at], 3), power=round(power[at], 3))
            for at, name in enumerate(REASONS)
        },
        {kind: _rounded(names, own) for kind, own in zip(kinds, slopes, strict=True)},
    )


def _least_weight(reason):
    return _LEAST_WEIGHT[reason] - 3 + np.log(_EMPHASIS) if reason in _LEAST_WEIGHT else None


def _slope_bounds(kind, name, spread):
    """The signs that common sense requires, whatever a few sets' habits say."""
    if kind == "stated" and name not in _OF_STATED_REASONS:
        return 0, 0
    if name == "writes_in_a_lookup" and kind != "history":
        return None, _WRITE_IN_A_LOOKUP * spread
    return 0 if name in _NEVER_LOWERS else None, 0 if name in _NEVER_RAISES else None


def _scale(features):
    return features.mean(axis=0), np.maximum(features.std(axis=0), 0.3)


def _rounded(names, values):
    return {name: round(float(value), 3) + 0.0 for name, value in zip(names, values, strict=True)}
