"""Correct samplers of other kinds than ours, which share no formulas with the package.

Each instance is a `sample(model, data, *, draws, rng)` function that drops its own warm-up.
"""

import math
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numba
import numpy as np

from bentcoin.models import LDA, Beta, BetaBernoulli, DirichletMultinomial, FairOrBent, Mixture

WARMUP = 1000
compiled = numba.njit(cache=True, nogil=True)


@compiled
def _log_dirichlet(shape, out, rng):
    """Fill each row of `out` with the log of a Dirichlet draw, by Gamma(a) = Gamma(a + 1) U^(1/a)."""
    for row in range(shape.shape[0]):
        for j in range(shape.shape[1]):
            a = shape[row, j]
            out[row, j] = math.log(rng.standard_gamma(a + 1)) - rng.standard_exponential() / a
        _normalise(out, row)


@compiled
def _normalise(logs, row):
    """Shift a row of logs so that their exponentials sum to one, and return the shift."""
    top, total = -np.inf, 0.0
    for j in range(logs.shape[1]):
        top = max(top, logs[row, j])
    for j in range(logs.shape[1]):
        total += math.exp(logs[row, j] - top)
    rest = math.log(total)
    for j in range(logs.shape[1]):
        logs[row, j] = logs[row, j] - top - rest
    return top + rest


@compiled
def _responsibilities(owners, items, log_theta, log_phi, out):
    """Fill `out` with each item's log P(topic | theta, phi), and return the log likelihood."""
    total = 0.0
    for i in range(owners.size):
        for k in range(log_phi.shape[0]):
            out[i, k] = log_theta[owners[i], k]
            for w in range(items.shape[1]):
                out[i, k] += items[i, w] * log_phi[k, w]
        total += _normalise(out, i)
    return total


@compiled
def _topic_gibbs(owners, items, alpha, beta, draws, thin, rng):
    zs = np.empty((draws, owners.size), np.int16)
    thetas, phis = np.empty((draws, *alpha.shape)), np.empty((draws, *beta.shape))
    z, chances = rng.integers(0, len(beta), owners.size), np.empty((owners.size, len(beta)))
    log_theta, log_phi = np.empty_like(alpha), np.empty_like(beta)
    for sweep in range(-WARMUP, draws * thin):
        weights, topics = alpha.copy(), beta.copy()
        for i in range(z.size):
            weights[owners[i], z[i]] += 1
            for w in range(items.shape[1]):
                topics[z[i], w] += items[i, w]
        _log_dirichlet(weights, log_theta, rng)
        _log_dirichlet(topics, log_phi, rng)
        _responsibilities(owners, items, log_theta, log_phi, chances)
        for i in range(z.size):
            z[i], left = 0, rng.random() - math.exp(chances[i, 0])
            while left >= 0 and z[i] < len(beta) - 1:
                z[i] += 1
                left -= math.exp(chances[i, z[i]])
        if sweep >= 0 and sweep % thin == 0:
            zs[sweep // thin], thetas[sweep // thin], phis[sweep // thin] = z, log_theta, log_phi
    return zs, np.exp(thetas), np.exp(phis)


@compiled
def _coins_gibbs(tosses, alpha, beta, share, share_prior, draws, thin, rng):
    fairs, biases = np.empty((draws, len(tosses)), np.int8), np.empty((draws, len(tosses)))
    fair, bias, shares = rng.integers(0, 2, len(tosses)), np.empty(len(tosses)), np.empty(draws)
    for sweep in range(-WARMUP, draws * thin):
        if share_prior.size:
            share = rng.beta(share_prior[0] + fair.sum(), share_prior[1] + fair.size - fair.sum())
        for c in range(fair.size):
            heads, tails = tosses[c, 0], tosses[c, 1]
            bias[c] = rng.beta(alpha, beta) if fair[c] else rng.beta(alpha + heads, beta + tails)
            if_bent = (1 - share) * (2 * bias[c]) ** heads * (2 - 2 * bias[c]) ** tails
            fair[c] = rng.random() * (share + if_bent) < share
        if sweep >= 0 and sweep % thin == 0:
            fairs[sweep // thin], biases[sweep // thin], shares[sweep // thin] = fair, bias, share
    return fairs, biases, shares


@compiled
def _coin_walk(heads, tails, step, warmup, draws, thin, rng):
    """The target is p^heads (1 - p)^tails."""
    p, height, trace = 0.5, -np.inf, np.empty(draws)
    for move in range(-warmup, draws * thin):
        proposed = p + step * rng.standard_normal()
        if 0 < proposed < 1:
            there = heads * math.log(proposed) + tails * math.log1p(-proposed)
            if there - height > -rng.standard_exponential():
                p, height = proposed, there
        if move >= 0:
            trace[move // thin] = p
    return trace


@compiled
def _propose(logs, shape, step, out, rng):
    """Move each row's logits against its last, and return the Dirichlet's log density on that scale."""
    height = 0.0
    for row in range(logs.shape[0]):
        for j in range(logs.shape[1]):
            out[row, j] = logs[row, j] + (step * rng.standard_normal() if j < logs.shape[1] - 1 else 0.0)
        _normalise(out, row)
        for j in range(logs.shape[1]):
            height += shape[row, j] * out[row, j]
    return height


@compiled
def _logit_walk(owners, items, alpha, beta, step, warmup, draws, thin, rng):
    thetas, phis = np.empty((draws, *alpha.shape)), np.empty((draws, *beta.shape))
    theta, phi, height = np.zeros_like(alpha), np.zeros_like(beta), -np.inf
    new_theta, new_phi, chances = theta.copy(), phi.copy(), np.empty((owners.size, len(beta)))
    for move in range(-warmup, draws * thin):
        there = _propose(theta, alpha, step, new_theta, rng) + _propose(phi, beta, step, new_phi, rng)
        there += _responsibilities(owners, items, new_theta, new_phi, chances)
        if there - height > -rng.standard_exponential():
            theta, new_theta, phi, new_phi, height = new_theta, theta, new_phi, phi, there
        if move >= 0 and move % thin == 0:
            thetas[move // thin], phis[move // thin] = theta, phi
    return np.exp(thetas), np.exp(phis)


@compiled
def _site_walk(documents, words, alpha, beta, draws, thin, rng):
    z, trace = rng.integers(0, len(beta), words.size), np.empty((draws, words.size), np.int16)
    weights, topics = np.zeros_like(alpha), np.zeros_like(beta)
    sizes, beta_sum = np.zeros(len(beta)), beta[0].sum()
    for i in range(z.size):
        weights[documents[i], z[i]] += 1
        topics[z[i], words[i]] += 1
        sizes[z[i]] += 1
    for sweep in range(-WARMUP, draws * thin):
        for _ in range(z.size):
            i, new = int(rng.random() * z.size), int(rng.random() * len(beta))
            d, w, old = documents[i], words[i], z[i]
            if new == old:
                continue
            ratio = (weights[d, new] + alpha[d, new]) / (weights[d, old] - 1 + alpha[d, old])
            ratio *= (topics[new, w] + beta[new, w]) / (topics[old, w] - 1 + beta[old, w])
            ratio *= (sizes[old] - 1 + beta_sum) / (sizes[new] + beta_sum)
            if rng.random() < ratio:
                z[i] = new
                for k, change in ((old, -1), (new, 1)):
                    weights[d, k] += change
                    topics[k, w] += change
                    sizes[k] += change
        if sweep >= 0 and sweep % thin == 0:
            trace[sweep // thin] = z
    return trace


def _require(model, *kinds):
    if not isinstance(model, kinds) or getattr(model, "unknown_priors", None):
        raise NotImplementedError(f"This sampler is not written for {model!r}.")


def _topic_problem(model, data):
    """Each token's or document's row of theta, and its words; then priors shaped like theta and phi."""
    _require(model, LDA, Mixture)
    if isinstance(model, LDA):
        rows, owners, items = data.shape[0], data.token_documents, np.eye(data.shape[1])[data.token_words]
    else:
        rows, owners, items = 1, np.zeros(data.shape[0]), data.counts.toarray()
    alpha, beta = (
        np.full((rows, model.topics), model.alpha),
        np.full((model.topics, data.shape[1]), model.beta),
    )
    return owners.astype(np.int64), items.astype(np.float64), alpha, beta


def _parameters(model, theta, phi):
    return {"theta": theta if isinstance(model, LDA) else theta[:, 0], "phi": phi}


@dataclass(frozen=True)
class Uncollapsed:
    """Gibbs with nothing integrated out, for LDA, the mixture and fair or bent coins."""

    thin: int = 1

    def __str__(self):
        return "uncollapsed Gibbs" + _thinned(self.thin)

    def __call__(self, model, data, *, draws, rng):
        if not isinstance(model, FairOrBent):
            z, theta, phi = _topic_gibbs(*_topic_problem(model, data), draws, self.thin, rng)
            return {"z": z, **_parameters(model, theta, phi)}
        share, unknown = model.prior_fair, isinstance(model.prior_fair, Beta)
        share = (0.5, np.array([share.alpha, share.beta])) if unknown else (share, np.empty(0))
        tosses = data.counts.toarray().astype(np.float64)
        fair, bias, shares = _coins_gibbs(tosses, model.alpha, model.beta, *share, draws, self.thin, rng)
        return {"fair": fair, "bent_p": bias} | ({"prior_fair": shares} if unknown else {})


@dataclass(frozen=True)
class RandomWalk:
    """Metropolis with normal steps: on a coin's bias, or on the logits of a die or of theta and phi."""

    step: float
    thin: int = 1

    def __str__(self):
        return f"random walk, step {self.step:g}" + _thinned(self.thin)

    def __call__(self, model, data, *, draws, rng):
        run = (float(self.step), WARMUP + round(100 / self.step**2), draws, self.thin, rng)
        if isinstance(model, BetaBernoulli):
            heads, tails = data.word_totals
            return {"p": _coin_walk(model.alpha + heads - 1, model.beta + tails - 1, *run)}
        if isinstance(model, DirichletMultinomial):  # a mixture of one topic, with one document
            throws, prior = (
                data.word_totals[None].astype(np.float64),
                np.full((1, data.shape[1]), model.alpha),
            )
            return {"p": _logit_walk(np.zeros(1, np.int64), throws, np.ones((1, 1)), prior, *run)[1][:, 0]}
        return _parameters(model, *_logit_walk(*_topic_problem(model, data), *run))


@dataclass(frozen=True)
class SingleSite:
    """Metropolis on LDA's `z`: a random token is offered a random topic, as many times a sweep as tokens."""

    thin: int = 1

    def __str__(self):
        return "single-site Metropolis" + _thinned(self.thin)

    def __call__(self, model, data, *, draws, rng):
        _require(model, LDA)
        documents, _, alpha, beta = _topic_problem(model, data)
        return {"z": _site_walk(documents, data.token_words, alpha, beta, draws, self.thin, rng)}


@dataclass(frozen=True)
class Independent:
    """Exact draws of a die's `p`."""

    def __str__(self):
        return "exact draws"

    def __call__(self, model, data, *, draws, rng):
        _require(model, DirichletMultinomial)
        shape = np.tile(np.add(model.alpha, data.word_totals), (draws, 1))
        _log_dirichlet(shape, logs := np.empty_like(shape), rng)
        return {"p": np.exp(logs)}


JAGS_MODEL = """model {
  for (k in 1:K) { phi[k, 1:V] ~ ddirch(beta) }
  for (r in 1:R) { theta[r, 1:K] ~ ddirch(alpha) }
  for (i in 1:I) { z[i] ~ dcat(theta[owner[i], 1:K]) }
  for (n in 1:N) { w[n] ~ dcat(phi[z[item[n]], 1:V]) }
}
"""
JAGS_SCRIPT = """model in "model.jags"
data in "data.R"
compile, nchains(1)
parameters in "start.R"
initialize
update {warmup}
monitor z, thin({thin})
monitor theta, thin({thin})
monitor phi, thin({thin})
update {sweeps}
coda *
exit
"""


@dataclass(frozen=True)
class Jags:
    """JAGS on LDA or the mixture. Its labels run from 1, and it writes six digits."""

    thin: int = 1

    def __str__(self):
        return "JAGS" + _thinned(self.thin)

    @property
    def installed(self):
        return shutil.which("jags") is not None

    def __call__(self, model, data, *, draws, rng):
        owners, _, alpha, beta = _topic_problem(model, data)
        item = np.arange(data.tokens) if isinstance(model, LDA) else data.token_documents
        sizes = {"K": len(beta), "V": data.shape[1], "R": len(alpha), "I": owners.size, "N": data.tokens}
        tokens = {"owner": owners + 1, "item": item + 1, "w": data.token_words + 1}
        start = {".RNG.seed": rng.integers(1, 2**31), "z": rng.integers(len(beta), size=owners.size) + 1}
        files = {
            "model.jags": JAGS_MODEL,
            "data.R": _dump(sizes | tokens | {"alpha": alpha[0], "beta": beta[0]}),
            "start.R": '".RNG.name" <- "base::Mersenne-Twister"\n' + _dump(start),
            "run.cmd": JAGS_SCRIPT.format(warmup=WARMUP, thin=self.thin, sweeps=draws * self.thin),
        }
        with TemporaryDirectory() as folder:
            for name, text in files.items():
                Path(folder, name).write_text(text)
            done = subprocess.run(["jags", "run.cmd"], cwd=folder, capture_output=True, text=True)
            if done.returncode or not Path(folder, "CODAchain1.txt").exists():
                raise RuntimeError(f"JAGS failed:\n{done.stdout}{done.stderr}")
            index = Path(folder, "CODAindex.txt").read_text().splitlines()
            values = np.loadtxt(Path(folder, "CODAchain1.txt"), usecols=1).reshape(-1, draws).T
        names = np.array([line.partition("[")[0] for line in index])
        theta, phi = (  # JAGS lists a matrix by column
            values[:, names == name].reshape(draws, *prior.shape[::-1]).swapaxes(1, 2)
            for name, prior in (("theta", alpha), ("phi", beta))
        )
        return {"z": values[:, names == "z"].astype(np.int16), **_parameters(model, theta, phi)}


def _dump(variables):
    """Numbers and vectors in R's notation."""
    lists = {name: ", ".join(map(str, np.ravel(values).tolist())) for name, values in variables.items()}
    return "".join(f'"{name}" <- c({text})\n' for name, text in lists.items())


def _thinned(thin):
    return f", thinned by {thin}" * (thin > 1)
