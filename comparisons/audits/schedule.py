"""Which tests an audit runs, in which order, and with what share of the false-alarm rate."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bentcoin.comparisons.audits import calibration, conditional, posterior, scale, stepping
from bentcoin.comparisons.audits.context import AuditContext
from bentcoin.comparisons.judging.expectations import has_exact_judge
from bentcoin.comparisons.judging.judge import Rules
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE, Trial
from bentcoin.models import Case
from bentcoin.samplers.functions.users import FunctionSampler, Unsupported

TESTS = (conditional.TEST, *stepping.STEP_TESTS, calibration.TEST, scale.TEST)
FIRST_LOOK, SECOND_LOOK, POSTERIOR = "posterior, first look", "posterior, second look", "posterior"
EARLY_TOLERANCE, SECOND_TOLERANCE = 0.1, 0.05  # how the early looks are judged, and how long the second is
SHARE = FALSE_ALARM_RATE / (3 + sum(test.seconds is not None for test in TESTS))  # with three looks
LONG_SECONDS = 120


def _first_calls(
    sampler: FunctionSampler, case: Case, rng: np.random.Generator
) -> tuple[int | None, tuple[str, ...], float]:
    """Where its labels start and which variables it returns; then, once it has compiled, a call's time."""
    chain = sampler.call(case, 100, rng)
    sampler, began = sampler.having_seen(case, [chain]), time.perf_counter()
    returned = tuple(sampler.read(case, chain, (100,)))
    sampler.sample(case, 1, rng)
    return sampler.first_label, returned, time.perf_counter() - began


def _attempt(title: str, context: AuditContext, run: Callable[[], Trial]) -> Trial:
    began = time.perf_counter()
    try:
        return replace(run(), seconds=time.perf_counter() - began)
    except Unsupported as reason:
        return Trial(title, context.case.name, "skipped", str(reason))


@dataclass
class AuditSchedule:
    """The tests of one audit. Early looks at the posterior can only fail it; the last one decides a pass."""

    contexts: dict[str, AuditContext]  # of the small cases, by name; each is replaced as more is learned
    large: AuditContext | None
    tolerance: float
    skip: Collection[str]
    notify: Callable[[str], None]

    def __post_init__(self) -> None:
        self._share = SHARE / max(1, len(self.contexts))
        self._latest = next(filter(None, [*self.contexts.values(), self.large]))  # the best informed

    def trials(self) -> Iterator[Trial]:
        """Run the tests lazily, cheapest first, so that the caller can stop at a failure."""
        yield from self._introduce()
        exact = [name for name, c in self.contexts.items() if has_exact_judge(c.case.model, c.case.data)]
        latest = {}
        for name in exact:
            latest[name] = self._look(name, FIRST_LOOK, posterior.FIRST_DRAWS)
            if latest[name].verdict == "fail":
                yield latest[name]
        stuck = all(trial.judgement and trial.judgement.stuck_chains for trial in latest.values())
        if (exact and stuck) or self._latest.sampler.approximate:
            yield from latest.values()
            return
        for name, context in self.contexts.items():  # so short a run cannot measure a spacing past 1,000
            context = context if name in exact else posterior.pilot(context)
            self.contexts[name] = replace(context, spacing=min(context.spacing, 1_000))

        queue = sorted(self._between_looks(exact), key=lambda entry: entry[0])
        self._foretell(exact, [(seconds, title) for seconds, title, _ in queue])
        for _, title, run in queue:
            trial = run()
            if title == SECOND_LOOK:
                latest[trial.case] = trial
            if title != SECOND_LOOK or trial.verdict == "fail":
                yield trial
        yield from (self._last_look(latest[name]) for name in exact)

    def _introduce(self) -> Iterator[Trial]:
        """Call the sampler on each case, drop those that it does not support, and run the instant tests."""
        for name, context in list(self.contexts.items()):
            context = replace(context, sampler=self._latest.sampler)
            try:
                calls = context.run("first call", _first_calls, tasks=context.pool.jobs).results
            except Unsupported as reason:
                del self.contexts[name]
                yield Trial(POSTERIOR, name, "skipped", str(reason))
                continue
            (first, returned, _), seconds = calls[0], min(seconds for *_, seconds in calls)
            context = replace(
                context,
                sampler=replace(context.sampler, first_label=first),
                returned=returned,
                call_seconds=seconds,
            )
            self.contexts[name] = self._latest = context
            for test in TESTS:
                if test.seconds is None and test.option not in self.skip and not test.lack(context):
                    yield _attempt(test.title, context, partial(test.run, context, 0.0, 0.0))

    def _look(self, name: str, title: str, draws: int) -> Trial:
        def look() -> Trial:
            rules = Rules(self.tolerance if title == POSTERIOR else EARLY_TOLERANCE, self._share)
            trial, self.contexts[name] = posterior.look(self.contexts[name], title, draws, rules)
            return trial

        return _attempt(title, self.contexts[name], look)

    def _last_look(self, earlier: Trial) -> Trial:
        context = self.contexts[earlier.case]
        if draws := posterior.draws_in_reach(context, self.tolerance):
            return self._look(earlier.case, POSTERIOR, draws)
        slow = f"With {context.spacing:,.0f} draws per effective one, thin or loosen the tolerance."
        return replace(
            earlier,
            test=POSTERIOR,
            verdict="inconclusive",
            detail=slow if context.spacing < np.inf else earlier.detail,
        )

    def _between_looks(self, exact: list[str]) -> Iterator[tuple[float, str, Callable[[], Trial]]]:
        """The tests between the first look and the last, each with the processor time that it should take."""
        for name in exact:
            tolerance = max(SECOND_TOLERANCE, 3 * self.tolerance)
            draws = min(posterior.draws_for(self.contexts[name], tolerance), 400_000)
            yield (
                posterior.seconds_for(self.contexts[name], draws),
                SECOND_LOOK,
                partial(self._look, name, SECOND_LOOK, draws),
            )
        small = list(self.contexts.values())
        cases = {
            "each": small,
            "one": small[:2][-1:],
            "large": [replace(self._latest, case=self.large.case)] if self.large else [],
        }
        for test in TESTS:
            for context in cases[test.cases]:
                if test.seconds and test.option not in self.skip and not test.lack(context):
                    seconds, level = 0.0, self._share if test.cases == "each" else SHARE
                    with suppress(Unsupported):  # the test itself will meet this too, and report it
                        seconds = test.seconds(context)
                    yield (
                        seconds,
                        test.title,
                        partial(_attempt, test.title, context, partial(test.run, context, level, seconds)),
                    )

    def _foretell(self, exact: list[str], queue: list[tuple[float, str]]) -> None:
        """Tell the owner of a slow sampler how long the rest will take, and what would shorten it."""

        def minutes(tolerance: float, without: str = "") -> float:
            last = [
                posterior.seconds_for(c, posterior.draws_in_reach(c, tolerance))
                for c in map(self.contexts.__getitem__, exact)
            ]
            return (
                sum(last + [seconds for seconds, title in queue if title != without])
                / self._latest.pool.jobs
                / 60
            )

        if minutes(self.tolerance) * 60 > LONG_SECONDS:
            looser = min(0.5, 5 * self.tolerance)
            self.notify(
                f"If nothing fails, this audit will take about {minutes(self.tolerance):,.0f} min. With "
                f"--tolerance {looser:g} it would take at most {minutes(looser):,.1f} min, and with --skip "
                f"scale too, {minutes(looser, scale.TITLE):,.1f} min."
            )
