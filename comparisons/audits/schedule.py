"""Which tests an audit runs, in which order, and with what share of the false-alarm rate."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bentcoin.comparisons.audits import calibration, conditional, posterior, scale, stepping
from bentcoin.comparisons.audits.context import TASKS, AuditContext
from bentcoin.comparisons.judging.judge import Rules
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE, Trial
from bentcoin.models import Case
from bentcoin.models.protocol import Generative
from bentcoin.samplers.functions.users import Subject

SKIPPABLE = ("conditional", "invariance", "geweke", "calibration", "scale")
FIRST_LOOK, SECOND_LOOK, POSTERIOR = "posterior, first look", "posterior, second look", "posterior"
EARLY_TOLERANCE, SECOND_TOLERANCE = 0.1, 0.05  # how the early looks are judged, and how long the second is
SHARE = FALSE_ALARM_RATE / 7  # for each of three looks at the posterior, and four other statistical tests
LONG_SECONDS = 120


def _meet(subject: Subject, case: Case, rng: np.random.Generator) -> tuple[int | None, list[str], float]:
    """Call the sampler once to let it compile, and once to time a call."""
    first, returned = subject.first_label(case, 100, rng)
    began = time.perf_counter()
    subject.sample(case, 1, rng)
    return first, returned, time.perf_counter() - began


def _attempt(test: str, context: AuditContext, run: Callable[[], Trial]) -> Trial:
    began = time.perf_counter()
    try:
        return replace(run(), seconds=time.perf_counter() - began)
    except NotImplementedError as reason:
        return Trial(test, context.case.name, "skipped", f"Not supported: {reason or 'NotImplementedError'}")


@dataclass
class AuditSchedule:
    """The tests of one audit. Early looks at the posterior can only fail it; the last one decides a pass."""

    contexts: list[AuditContext]
    large: AuditContext | None
    tolerance: float
    skip: Collection[str]
    notify: Callable[[str], None]

    def trials(self) -> Iterator[Trial]:
        """Run the tests lazily, cheapest first, so that the caller can stop at a failure."""
        share = SHARE / max(1, len(self.contexts))
        contexts = []
        for context in self.contexts:
            meeting = _attempt(POSTERIOR, context, partial(self._introduce, context))
            if meeting.verdict == "skipped":
                yield meeting
                continue
            contexts.append(context)
            if "conditional" in context.subject.functions and "conditional" not in self.skip:
                yield _attempt(conditional.TEST, context, partial(conditional.run, context))
        latest = {}
        for context in contexts:
            latest[context.case.name] = trial = self._look(context, FIRST_LOOK, posterior.FIRST_DRAWS, share)
            if trial.verdict == "fail":
                yield trial
        stuck = all(trial.judgement and trial.judgement.stuck_chains for trial in latest.values())
        if (contexts and stuck) or any(context.subject.approximate for context in self.contexts):
            yield from latest.values()
            return
        for context in contexts:
            context.spacing = min(context.spacing, 1_000)  # so short a run cannot measure more

        queue = sorted(self._others(contexts), key=lambda entry: entry[0])
        self._foretell(contexts, queue)
        for _, test, context, run in queue:
            trial = _attempt(test, context, run)
            if test == SECOND_LOOK:
                latest[context.case.name] = trial
            if test != SECOND_LOOK or trial.verdict == "fail":
                yield trial
        for context in contexts:
            if self._within_reach(context, self.tolerance):
                yield self._look(context, POSTERIOR, posterior.draws_for(context, self.tolerance), share)
            else:
                earlier = latest[context.case.name]
                detail = earlier.detail
                if np.isfinite(context.spacing):
                    detail = (
                        f"With {context.spacing:,.0f} draws per effective one, the tolerance is out of "
                        "reach: thin, or loosen it."
                    )
                yield replace(earlier, test=POSTERIOR, verdict="inconclusive", detail=detail)

    def _introduce(self, context: AuditContext) -> Trial:
        met = context.run("first call", _meet, tasks=context.watched_pool.jobs)
        first, context.returned, _ = met[0]
        context.call_seconds = min(seconds for *_, seconds in met)
        for other in filter(None, [*self.contexts, self.large]):
            if other.subject.first is None:
                other.subject = replace(other.subject, first=first)
        return context.trial(POSTERIOR, "", "")

    @staticmethod
    def _within_reach(context: AuditContext, tolerance: float) -> bool:
        return (
            bool(np.isfinite(context.spacing))
            and posterior.draws_for(context, tolerance) <= posterior.MOST_DRAWS
        )

    def _look(self, context: AuditContext, test: str, draws: int, level: float) -> Trial:
        rules = Rules(self.tolerance if test == POSTERIOR else EARLY_TOLERANCE, level)
        return _attempt(test, context, partial(posterior.look, context, test, draws, rules))

    def _others(
        self, contexts: Sequence[AuditContext]
    ) -> Iterator[tuple[float, str, AuditContext, Callable[[], Trial]]]:
        """The tests between the first look and the last, each with the processor time that it should take."""
        share = SHARE / max(1, len(self.contexts))
        simulated = [h for h in contexts[:2] if isinstance(h.case.model, Generative)][-1:]
        for context in contexts:
            tolerance = max(SECOND_TOLERANCE, 3 * self.tolerance)
            draws = min(posterior.draws_for(context, tolerance), 400_000)
            look = partial(self._look, context, SECOND_LOOK, draws, share)
            yield posterior.seconds_for(context, draws), SECOND_LOOK, context, look
            if "step" in context.subject.functions and not {"invariance", "geweke"} <= set(self.skip):
                yield from self._stepping(context, share, context in simulated)
        for context in simulated if "calibration" not in self.skip else ():
            yield (
                calibration.seconds_for(context),
                calibration.TEST,
                context,
                partial(calibration.run, context, SHARE),
            )
        if self.large and "scale" not in self.skip:
            self.large.call_seconds = contexts[0].call_seconds if contexts else 0.0
            try:
                seconds = scale.seconds_for(self.large)
            except NotImplementedError:
                seconds = 0.0  # the test itself will meet this too, and report it
            yield seconds, scale.TEST, self.large, partial(scale.run, self.large, SHARE, seconds)

    def _stepping(
        self, context: AuditContext, share: float, joint: bool
    ) -> Iterator[tuple[float, str, AuditContext, Callable[[], Trial]]]:
        try:
            moving, each = stepping.moving_variables(context)
        except NotImplementedError:
            moving, each = [], 0.0
        if "invariance" not in self.skip:
            seconds = TASKS * stepping.STARTS * stepping.SWEEPS * each
            yield (
                seconds,
                stepping.INVARIANCE,
                context,
                partial(stepping.invariance, context, moving, share, seconds),
            )
        if joint and "geweke" not in self.skip:
            seconds = TASKS * stepping.JOINT_CHAINS * stepping.JOINT_SWEEPS * (each + 0.001)
            yield seconds, stepping.GEWEKE, context, partial(stepping.geweke, context, moving, SHARE, seconds)

    def _foretell(self, contexts: Sequence[AuditContext], queue: Sequence[tuple]) -> None:
        """Tell the owner of a slow sampler how long the rest will take, and what would shorten it."""

        def minutes(tolerance: float, without: str = "") -> float:
            last = [
                posterior.seconds_for(h, posterior.draws_for(h, tolerance))
                for h in contexts
                if self._within_reach(h, tolerance)
            ]
            others = [seconds for seconds, test, *_ in queue if test != without]
            return sum(last + others) / contexts[0].watched_pool.jobs / 60

        if contexts and minutes(self.tolerance) * 60 > LONG_SECONDS:
            looser = min(0.5, 5 * self.tolerance)
            self.notify(
                f"If nothing fails, this audit will take about {minutes(self.tolerance):,.0f} min. With "
                "--tolerance "
                f"{looser:g} it would take at most {minutes(looser):,.1f} min, and with --skip scale too, "
                f"{minutes(looser, scale.TEST):,.1f} min."
            )
