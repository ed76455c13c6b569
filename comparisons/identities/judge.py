"""The verdict on chains' imbalances."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from bentcoin.comparisons.identities import wording
from bentcoin.comparisons.identities.balance import Balance, balance
from bentcoin.comparisons.identities.imbalances import RARE, SIGHTINGS, Imbalances
from bentcoin.comparisons.identities.moves import FEATURES, LOCATION, SPREAD
from bentcoin.comparisons.identities.plan import declared, would_show
from bentcoin.comparisons.identities.screening import VISITS
from bentcoin.comparisons.judging.examination import Rules
from bentcoin.comparisons.judging.excuses import SLOWEST
from bentcoin.comparisons.judging.measures.diagnostics import LEAST_ESS
from bentcoin.comparisons.judging.measures.values import each_chain
from bentcoin.comparisons.judging.obstacles import Obstacle
from bentcoin.comparisons.verdicts import Identity, Judgement, Status
from bentcoin.models import Draws, Model
from bentcoin.models.declared.model import DeclaredModel
from bentcoin.models.protocol import Data
from bentcoin.samplers import Progress, Stream, generator, silent, workers
from bentcoin.samplers.functions.digits import Digits

FEWEST_BLOCKS, FEWEST_EFFECTIVE = 20, 50  # below which nothing can fail
LOST_TO_ROUNDING = 0.02  # the share of the draws that it may leave without a density
STRAYS = 0.001  # of the draws: three times what the posterior could have
UNREACHED = 0.003  # of the posterior, beyond every chain
DOUBT = 0.005  # the level at which the tests together block a pass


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
        divergences=divergences,
        unread=[name for name in returned if name not in model.declaration.variables],
    )
    if broken := [name for chain in chains for name in chain.broken]:
        return replace(base, cause="nan", reason=f"“{broken[0]}” is not a finite number in some draws.")
    if fault := _ruled_out(chains, rules, rounded):
        return replace(base, verdict="fail", reason=fault[0], diagnosis=fault[1])
    if len(chains[0].blocks) < (FEWEST_BLOCKS if len(chains) < 100 else 8):
        longer = 2 * (7.5 / rules.tolerance) ** 2 / total
        return replace(
            base, cause="short", longer=max(longer, 20.0), reason="The chains are too short for a verdict."
        )

    found = Imbalances(chains)
    level = rules.level / max(1, compared := int(found.live.sum()))
    ess = np.full(len(found.targets), float(total)) if rules.order == "independent" else found.own_ess()
    p = found.p_values(ess) if ess.max() >= FEWEST_EFFECTIVE else np.ones(found.mean.shape)
    obstacle = _illness(found, chains, divergences, rules)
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
        stuck_chains=[number for number, names in enumerate(_stuck(found, chains), 1) if names],
        caveats=wording.caveats(model, found, chains, rows),
    )
    if failed.any():
        reason, diagnosis = wording.failure(model, found, np.where(failed, p, np.inf), compared)
        return replace(judgement, verdict="fail", reason=reason, diagnosis=diagnosis)
    if (
        obstacle := obstacle
        or _unmeasured(chains, rules.tolerance)
        or _shortfall(found, rows, bound, p.min() * compared, rules.tolerance)
    ):
        cause, needed = obstacle.cause, 1.3 * max((7.5 / rules.tolerance) ** 2, 2 * LEAST_ESS)
        least = 30.0 if cause in ("stuck", "split", "unreached") else 4.0 if cause == "doubt" else 2.0
        longer = np.inf if cause == "nothing" else max(least, needed / max(judgement.ess, 1))
        bound = judgement.bound if cause in ("short", "doubt") else np.nan
        return replace(judgement, **obstacle._asdict(), longer=longer, bound=bound)
    reason = f"None of {compared:,} tests finds a fault, and {would_show(judgement)}"
    return replace(judgement, verdict="pass", reason=reason)


def _ruled_out(chains: Sequence[Balance], rules: Rules, rounded: bool) -> tuple[str, str] | None:
    """The reason and the diagnosis, for draws that no slow mixing leads to."""
    impossible = float(np.mean([chain.impossible for chain in chains]))
    if impossible > LOST_TO_ROUNDING * (rounded or any(chain.outside for chain in chains)):
        return f"The model gives {100 * impossible:.3g}% of the draws a density of zero.", wording.IMPOSSIBLE
    if rules.order == "unknown" or any(chain.recurs for chain in chains):  # one spell could look like many
        return None
    if clipped := [chain.clipped for chain in chains if chain.clipped]:
        return f"“{clipped[0]}” lies on a bound far more often than the density allows.", wording.CLIPPED
    share = np.mean([chain.strays[0] for chain in chains])
    if share > STRAYS and sum(chain.strays[1] - 1 for chain in chains) >= VISITS:
        return (
            f"Again and again, in {share:.1%} of the draws, the chains jump to where the density is "
            "next to nothing.",
            wording.STRAYS,
        )
    return None


def _stuck(found: Imbalances, chains: Sequence[Balance]) -> list[list[str]]:
    """For each chain, what never changes although the density often favours a change."""
    names = np.array([target.name for target in chains[0].targets])[found.alone]
    often = max(RARE, SIGHTINGS * chains[0].stride / chains[0].draws)
    return [names[chain.still & (chain.sums[found.alone, FEATURES] > often)].tolist() for chain in chains]


def _illness(found: Imbalances, chains: Sequence[Balance], divergences: int, rules: Rules) -> Obstacle | None:
    """Why the draws can neither pass nor fail."""
    for number, names in enumerate(_stuck(found, chains), 1):
        if names and rules.order != "independent":
            return Obstacle("stuck", f"Chain {number} is stuck: “{names[0]}” never changes.")
    if coarse := sorted({name for chain in chains for name in chain.coarse}):
        return Obstacle("digits", f"The values were saved with too few digits to judge {', '.join(coarse)}.")
    if rules.order in ("claimed", "unknown") and any(chain.recurs for chain in chains):
        return Obstacle("order", "Values recur far apart, as if the draws were shuffled or resampled.")
    for (first, one), (second, other) in combinations(enumerate(chains[:50], 1), 2):
        if found.varies.any() and np.array_equal(one.kept, other.kept, equal_nan=True):
            return Obstacle("twins", f"Chains {first} and {second} are identical.")
    return Obstacle("divergences", f"{divergences:,} draws diverged.") if divergences else None


def _unmeasured(chains: Sequence[Balance], tolerance: float) -> Obstacle | None:
    """Draws that the moves say nothing of, if there are enough to matter."""
    if (outside := float(np.mean([chain.outside for chain in chains]))) > tolerance / 5:
        return Obstacle(
            "digits", f"No fault was found, but {outside:.0%} of the draws lie within rounding of a bound."
        )
    shares, _, ratios = zip(*(chain.strays for chain in chains), strict=True)
    if np.mean(shares) > STRAYS or max(ratios) > np.log(1e5 * len(chains) * chains[0].draws):
        return Obstacle(
            "drift",
            "Some draws lie far out, where the density is next to nothing. Warm-up could explain that.",
        )
    flow, index = min(chain.unreached for chain in chains)
    if flow > UNREACHED:
        name = [target.name for target in chains[0].targets if not target.together][index]
        return Obstacle(
            "unreached",
            f"The density has mass beyond the range of the draws of “{name}”. A wrong sampler cuts off "
            "a tail, but so does a slow one.",
        )
    return None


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


def _shortfall(
    found: Imbalances, rows: list[Identity], bound: float, p: float, tolerance: float
) -> Obstacle | None:
    """Why draws with no fault still do not pass."""
    if all(row.status == "rare" for row in rows):
        return Obstacle("nothing", "Nothing was compared: under the model, every unknown is all but certain.")
    if fixed := [
        r.name
        for r, a in zip(rows, found.chance[: found.alone.size][found.alone], strict=True)
        if not a and r.status != "rare"
    ]:
        return Obstacle(
            "nothing",
            f"“{fixed[0]}” cannot change on its own, as under a fixed sum, so no small move can judge it.",
        )
    names = [*(row.name for row in rows), "log likelihood", "log density"]
    across = np.where(found.varies, np.nan_to_num(found.across), np.inf)
    worst = int(across.argmin())
    if across[worst] < LEAST_ESS <= found.within[worst] / 4:
        return Obstacle("split", f"Each chain is steady, but they disagree on “{names[worst]}”.")
    if across[worst] < LEAST_ESS:
        return Obstacle(
            "unhealthy",
            f"No fault was found, but “{names[worst]}” has an ESS of {across[worst]:.0f}, below {LEAST_ESS}.",
        )
    if not bound <= tolerance:
        name = max((row for row in rows if row.status != "rare"), key=lambda row: row.bound).name
        unseen = f"an error of {bound:.2g} posterior SD" if bound < 3 else "any error"
        return Obstacle(
            "short",
            f"No fault was found, but {unseen} in “{name}” could have gone unseen; the tolerance is "
            f"{tolerance:g}.",
        )
    if p < DOUBT:
        return Obstacle(
            "doubt", "The draws are too far out of balance to pass, but chance could still explain it."
        )
    return None
