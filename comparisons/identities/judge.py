"""The verdict on chains' imbalances."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bentcoin.comparisons.identities import obstacles, wording
from bentcoin.comparisons.identities.balance import Balance, balance
from bentcoin.comparisons.identities.imbalances import RARE, Imbalances
from bentcoin.comparisons.identities.moves import LOCATION, SPREAD
from bentcoin.comparisons.identities.plan import declared, would_show
from bentcoin.comparisons.judging.examination import Rules
from bentcoin.comparisons.judging.excuses import SLOWEST
from bentcoin.comparisons.judging.measures.discrepancy import needed_ess
from bentcoin.comparisons.judging.measures.values import each_chain
from bentcoin.comparisons.judging.obstacles import Obstacle
from bentcoin.comparisons.verdicts import Identity, Judgement, Status
from bentcoin.models import Draws, Model
from bentcoin.models.declared.model import DeclaredModel
from bentcoin.models.protocol import Data
from bentcoin.samplers import Progress, Stream, generator, silent, workers
from bentcoin.samplers.functions.digits import Digits

FEWEST_BLOCKS, FEWEST_EFFECTIVE = 20, 50  # below which nothing can fail


def judge_draws(
    model: Model,
    data: Data,
    draws: Draws,
    digits: Mapping[str, Digits],
    rules: Rules,
    seed: int,
    divergences: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Judgement:
    """Measure and judge arrays of chains × draws × ..."""
    chains, own = each_chain(draws), declared(model, data)
    progress("Compiling the PyMC model", 0, 1)
    own[0].declaration.relabellings  # noqa: B018 (worked out here, and not by every thread)

    def measure(index: int) -> Balance:
        return balance(*own, chains[index], len(chains), digits, generator(seed, Stream.REFERENCE, index))

    found = []
    with workers(None, jobs) as threads:
        for each in threads.map(measure, range(len(chains))):
            found.append(each)
            progress("Measuring the draws", len(found), len(chains))
    return judge_balances(own[0], found, rules, draws, bool(digits), divergences)


def judge_balances(
    model: DeclaredModel,
    chains: Sequence[Balance],
    rules: Rules,
    returned: Collection[str],
    rounded: bool,
    divergences: int = 0,
) -> Judgement:
    """Hold the chains to the identities. The caller turns any `cause` into a remedy."""
    total = sum(chain.draws for chain in chains)
    base = Judgement(
        "inconclusive",
        "",
        tolerance=rules.tolerance,
        chains=len(chains),
        draws=chains[0].draws,
        thin=chains[0].stride,
        divergences=divergences,
        unread=[name for name in returned if name not in model.declaration.variables],
    )
    if broken := [name for chain in chains for name in chain.broken]:
        return replace(base, cause="nan", reason=f"“{broken[0]}” is not a finite number in some draws.")
    if fault := obstacles.ruled_out(chains, rules, rounded):
        return replace(base, verdict="fail", reason=fault[0], diagnosis=fault[1])
    if len(chains[0].blocks) < (FEWEST_BLOCKS if len(chains) < 100 else 8):
        longer = 2 * needed_ess(rules.tolerance) / total
        return replace(
            base, cause="short", longer=max(longer, 20.0), reason="The chains are too short for a verdict."
        )

    found = Imbalances(chains)
    level = rules.level / max(1, compared := int(found.live.sum()))
    ess = np.full(len(found.targets), float(total)) if rules.order == "independent" else found.own_ess()
    p = found.p_values(ess) if ess.max() >= FEWEST_EFFECTIVE else np.ones(found.mean.shape)
    obstacle = obstacles.illness(found, chains, divergences, rules)
    hidden = rules.order == "unknown" and found.slowest > 0.6 * found.ranks[0].size
    if hidden and not obstacle and (p < level).any():
        p = found.p_values(ess / SLOWEST, SLOWEST)
        obstacle = None if (p < level).any() else Obstacle("order", wording.OUT_OF_ORDER)
    failed = (p < level) & (not obstacle)
    rows, noise = _rows(model, found, failed)
    bound = float(np.max([row.bound for row in rows if row.status != "rare"], initial=0))
    judgement = replace(
        base,
        bound=bound if bound < 3 else np.nan,
        ess=min(noise**-2 if noise else np.inf, found.slowest * total / found.ranks[0].size),
        compared=compared,
        identities=[
            replace(row, status="inconclusive")
            if row.status == "pass" and (obstacle or not row.bound <= rules.tolerance)
            else row
            for row in rows
        ],
        stuck_chains=[number for number, names in enumerate(obstacles.stuck(found, chains), 1) if names],
        caveats=wording.caveats(model, found, chains, rows),
    )
    if failed.any():
        reason, diagnosis = wording.failure(model, found, np.where(failed, p, np.inf), compared)
        return replace(judgement, verdict="fail", reason=reason, diagnosis=diagnosis)
    if obstacle := obstacle or obstacles.shortfall(
        found, chains, rows, bound, p.min() * compared, rules.tolerance
    ):
        cause, needed = obstacle.cause, 1.3 * needed_ess(rules.tolerance)
        least = 30.0 if cause in ("stuck", "split", "unreached") else 4.0 if cause == "doubt" else 2.0
        longer = np.inf if cause == "nothing" else max(least, needed / max(judgement.ess, 1))
        bound = judgement.bound if cause in ("short", "doubt") else np.nan
        return replace(judgement, **obstacle._asdict(), longer=longer, bound=bound)
    reason = f"None of {compared:,} tests finds a fault, and {would_show(judgement)}"
    return replace(judgement, verdict="pass", reason=reason)


def _rows(model: DeclaredModel, found: Imbalances, failed: np.ndarray) -> tuple[list[Identity], float]:
    """Each unknown by the move that measures it best, and the largest standard error that a pass rests on."""
    rows, largest, names = [], 0.0, [target.name for target in found.targets]
    for varies, index in zip(found.varies, np.flatnonzero(found.alone), strict=False):
        target = found.targets[index]
        both = np.arange(index, index + 1 + (names[index + 1 : index + 2] == [target.name]))
        features = [LOCATION] if target.labels == 2 else [LOCATION, SPREAD]
        noises = np.nan_to_num(found.noise[np.ix_(both, features)], nan=np.inf)
        errors, noise = found.error[both[noises.argmin(axis=0)], features], noises.min(axis=0)
        bound = float(np.max(np.nan_to_num(np.abs(errors), nan=0) + 3 * noise))
        rare = (
            model.declaration.variables[target.variable].discrete
            and not varies
            and found.chance[index] < RARE
        )
        largest = largest if rare else max(largest, float(noise.max()))
        spread = errors[1] if len(errors) > 1 else np.nan
        status: Status = "fail" if failed[both].any() else "rare" if rare else "pass"
        rows.append(Identity(target.name, status, float(errors[0]), float(noise[0]), float(spread), bound))
    return rows, largest
