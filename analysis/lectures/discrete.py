"""The lecture on text and discrete distributions: word counts, coins, a die and the Dirichlet."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from bentcoin.analysis.description import describe
from bentcoin.models import BetaBernoulli, Counts, DirichletMultinomial, FairOrBent
from bentcoin.models.core.distributions import beta_moments, draw_dirichlet, log_dirichlet
from bentcoin.samplers import Stream, generator

SLIDE_WORDS = {"KOS": 353_160, "NIPS": 746_316}
BIASES = 0.5 + np.sinh(np.linspace(-3, 3, 121)) / (2 * np.sinh(3))  # closest where narrow priors peak
MASSES = (0.95, 0.75, 0.5, 0.25)  # of the regions drawn on the simplex

type Section = dict[str, Any]


def discrete_distributions(corpora: Mapping[str, Counts], seed: int) -> Section:
    """Each part of the lecture, by name. Keys that start with `slide` hold what the slides print."""
    rng = generator(seed, Stream.DISCRETE_LECTURE)
    return {
        "corpora": [
            {"name": name, "slide_words": SLIDE_WORDS.get(name), **describe(data).to_json()}
            for name, data in corpora.items()
        ],
        "biases": BIASES,
        "maximum_likelihood": [_maximum_likelihood(tosses) for tosses in ("H", "HHTH")],
        "pseudo_counts": [_pseudo_counts(seen) for seen in (2, 20, 1000)],
        "learners": [_learner("A", 1, None), _learner("B", 3, "0.66")],
        "fair_or_bent": _fair_or_bent("THTHTTTTTT"),
        "die": _die([12, 7, 11, 8, 9, 13]),
        "dirichlet": [dirichlet_on_simplex(a, rng) for a in ((2, 5, 3), (8, 20, 12), (0.6, 0.6, 0.6))],
        "gammas": _normalised_gammas(np.array([2.0, 5.0, 3.0]), rng),
        "symmetric": [{"alpha": a, "draws": draw_dirichlet(np.full((4, 10), a), rng)} for a in (0.1, 1, 10)],
    }


def dirichlet_on_simplex(alpha: tuple[float, float, float], rng: np.random.Generator) -> Section:
    """The mean, some draws, and the outlines of the densest regions that hold each of `MASSES`."""
    from contourpy import contour_generator

    concentration = np.array(alpha, np.float64)
    draws = draw_dirichlet(np.tile(concentration, (20_000, 1)), rng)
    levels = np.quantile(log_dirichlet(draws, concentration), 1 - np.array(MASSES))
    share = np.sin(np.linspace(0.01, np.pi / 2 - 0.01, 64)) ** 2  # finest by the edges
    first, split = np.meshgrid(share, share)
    grid = np.stack([first, (1 - first) * split, (1 - first) * (1 - split)], axis=-1)
    density = log_dirichlet(grid, concentration)
    contours = contour_generator(grid[..., 0], grid[..., 1], density, fill_type="OuterOffset")

    def outlines(level: float) -> list[np.ndarray]:
        shapes: Any = contours.filled(level, density.max() + 1)
        rings = [ring for points, ends in zip(*shapes, strict=True) for ring in np.split(points, ends[1:-1])]
        return [np.column_stack([ring, 1 - ring.sum(axis=1)]).round(3) for ring in rings]

    return {
        "alpha": alpha,
        "mean": DirichletMultinomial(alpha).predictive([0, 0, 0]),
        "draws": draws[:100].round(3),
        "regions": [
            {"mass": m, "outlines": outlines(level)} for m, level in zip(MASSES, levels, strict=True)
        ],
    }


def _ratio(value: Any) -> Section:
    """A computed value, with the simple fraction that equals it to rounding, if there is one."""
    nearest = Fraction(float(value)).limit_denominator(10_000)
    fraction = str(nearest) if math.isclose(nearest, value, rel_tol=1e-12) else None
    return {"value": float(value), "fraction": fraction}


def _density(model: BetaBernoulli, tosses: str) -> np.ndarray:
    """The posterior density at `BIASES`, by Bayes' rule."""
    return np.exp(model.log_joint(tosses, {"p": BIASES.clip(0, 1)}) - model.log_evidence(tosses))


def _maximum_likelihood(tosses: str) -> Section:
    model = BetaBernoulli()
    return {
        "tosses": tosses,
        "estimate": _ratio(model.maximum_likelihood(tosses)),
        "likelihood": np.exp(model.log_likelihood(tosses, {"p": BIASES.clip(0, 1)})),
        "orderings": round(math.exp(model.log_orderings(tosses))),
    }


def _pseudo_counts(seen: int) -> Section:
    flat, tosses = BetaBernoulli(), "HT" * seen
    parameters = flat.posterior(tosses)
    sd = math.sqrt(beta_moments(*parameters)[1])
    return {"seen": seen, "parameters": parameters, "density": _density(flat, tosses), "sd": sd}


def _learner(name: str, parameter: float, slide_tail: str | None) -> Section:
    model = BetaBernoulli(parameter, parameter)
    return {
        "name": name,
        "prior": model.posterior(""),
        "posterior": model.posterior("H"),
        "prior_density": _density(model, ""),
        "posterior_density": _density(model, "H"),
        "maximum_likelihood": _ratio(model.maximum_likelihood("H")),
        "prediction": _ratio(model.predictive("H")[0]),
        "tail": _ratio(model.tail_probability("H")),
        "slide_tail": slide_tail,
    }


def _fair_or_bent(tosses: str) -> Section:
    model = FairOrBent(prior_fair=0.8)
    fair, bent = np.exp(model.hypothesis_log_evidence(tosses))[:, 0]
    return {
        "tosses": tosses,
        "prior_fair": model.prior_fair,
        "evidence_fair": _ratio(fair),
        "evidence_bent": _ratio(bent),
        "log_evidence": model.log_evidence(tosses),
        "fair": _ratio(model.probability_fair(tosses)[0]),
        "heads_if_bent": _ratio(BetaBernoulli().predictive(tosses)[0]),
        "heads": _ratio(model.probability_heads(tosses)[0]),
        "fair_by_toss": [model.probability_fair(tosses[:seen])[0] for seen in range(len(tosses) + 1)],
        "slide_fair": "2/3",
        "slide_heads": "5/12",
    }


def _die(counts: list[int]) -> Section:
    model = DirichletMultinomial(1.0)
    return {
        "counts": counts,
        "maximum_likelihood": model.maximum_likelihood(counts),
        "predictive": model.predictive(counts),
        "log_evidence": model.log_evidence(counts),
        "log_coefficient": model.log_orderings(counts),
    }


def _normalised_gammas(alpha: np.ndarray, rng: np.random.Generator, draws: int = 10_000) -> Section:
    gammas = rng.standard_gamma(alpha, (draws, alpha.size))
    points = gammas / gammas.sum(axis=1, keepdims=True)
    return {
        "alpha": alpha,
        "gammas": gammas[0],
        "point": points[0],
        "draws": draws,
        "average": points.mean(axis=0),
        "standard_error": points.std(axis=0, ddof=1) / math.sqrt(draws),
        "mean": DirichletMultinomial(tuple(alpha)).predictive(np.zeros_like(alpha)),
    }
