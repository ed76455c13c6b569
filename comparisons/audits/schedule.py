"""Which tests an audit runs, in which order, and with what share of the false-alarm rate."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bentcoin.comparisons.advice import MENDS, NONE_IN_REACH, with_options
from bentcoin.comparisons.audits import calibration, conditional, posterior, real_size, scale, stepping
from bentcoin.comparisons.audits.context import AuditContext, AuditTest
from bentcoin.comparisons.judging.examination import Rules
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE, Cause, Trial
from bentcoin.models import Case
from bentcoin.samplers.functions.digits import digits_by_name
from bentcoin.samplers.functions.users import FunctionSampler, Unsupported

TESTS = (conditional.TEST, *stepping.STEP_TESTS, calibration.TEST, scale.TEST, *real_size.TESTS)
FIRST_LOOK, SECOND_LOOK, POSTERIOR = "posterior, first look", "posterior, second look", "posterior"
EXTENDED = "posterior, extended"
EARLY_TOLERANCE, SECOND_TOLERANCE = 0.1, 0.05  # how the early looks are judged, and how long the second is
SHARE = FALSE_ALARM_RATE / (5 + sum(test.seconds is not None for test in TESTS))  # four looks, and the calls
LONG_SECONDS = 120
PRIORS_TOLERANCE = 5  # times the tolerance: the share by which a prior may be off on a real corpus
QUICK = 10  # draws per effective draw


def _first_calls(sampler: FunctionSampler, case: Case, rng: np.random.Generator) -> dict[str, Any]:
    """What it returns, in the fields of a context; then, once it has compiled, a call's time."""
    chain = sampler.call(case, 100, rng)
    sampler = sampler.having_seen(case, [chain])
    read, began = sampler.read(case, chain, (100,)), time.perf_counter()
    sampler.sample(case, 1, rng)
    return {
        "call_seconds": time.perf_counter() - began,
        "first_label": sampler.first_label,
        "returned": tuple(read),
        "foreign": tuple(str(name) for name in chain if name not in read),
        "digits": digits_by_name({**read, **chain}, case.model.variables(case.data)),
    }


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
    real: list[AuditContext]  # of the cases at real size
    own_data: bool
    tolerance: float
    skip: Collection[str]
    notify: Callable[[str], None]

    def __post_init__(self) -> None:
        self._causes: dict[str, Cause] = {}  # of the latest look at each case
        self._called: set[str] = set()
        self._share = SHARE / max(1, len(self.contexts))
        self._latest = next(
            filter(None, [*self.contexts.values(), self.large, *self.real])
        )  # the best informed

    def trials(self) -> Iterator[Trial]:
        """Run the tests lazily, cheapest first, so that the caller can stop at a failure."""
        yield from self._introduce()
        judged = [name for name, context in self.contexts.items() if context.judge]
        for name in judged:
            yield from self._early_look(name, FIRST_LOOK, posterior.FIRST_DRAWS)
        main = [name for name in judged if not self.contexts[name].case.edge] or judged
        hopeless = all(self._causes.get(name) in ("stuck", "twins") for name in main)
        if (judged and hopeless) or self._latest.sampler.approximate:
            return
        for name, context in self.contexts.items():  # so short a run cannot measure a spacing past 1,000
            context = context if name in judged else posterior.pilot(context)
            self.contexts[name] = replace(context, spacing=min(context.spacing, 1_000))

        queue = sorted(self._between_looks(judged), key=lambda entry: entry[0])
        self._foretell(main, [(seconds, option) for seconds, option, _ in queue])
        for *_, run in queue:
            yield from run()
        for name in main:
            yield from self._last_look(name)
        for context in self.real if self.own_data else ():
            yield self._own_corpus(replace(self._latest, case=context.case))

    def _own_corpus(self, context: AuditContext) -> Trial:
        tolerance = min(0.5, PRIORS_TOLERANCE * self.tolerance)
        trial = _attempt(
            real_size.CONDITIONALS, context, partial(real_size.on_own_data, context, tolerance, SHARE)
        )
        if trial.verdict != "inconclusive" or trial.judgement is None:
            return trial
        if trial.judgement.cause == "short" and (looser := 2 * trial.judgement.bound) < 0.5:
            return replace(trial, remedy=with_options({"tolerance": f"{looser / PRIORS_TOLERANCE:.2g}"}))
        mend = {
            "twins": "Take all randomness from `rng`",
            "nothing": f"{NONE_IN_REACH} on these data. Use others",
        }
        remedy = mend.get(trial.judgement.cause, "Warm up and thin more inside `sample`")
        return replace(trial, remedy=f"{remedy}, and run `bentcoin audit` again.")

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
            seen = calls[0] | {"call_seconds": min(call["call_seconds"] for call in calls)}
            sampler = replace(context.sampler, first_label=seen.pop("first_label"))
            self.contexts[name] = self._latest = context = replace(context, sampler=sampler, **seen)
            for test in TESTS:
                if test.seconds is None and test.option not in self.skip and not test.lack(context):
                    yield from self._test(test, context, 0.0, 0.0)

    def _test(self, test: AuditTest, context: AuditContext, level: float, seconds: float) -> Iterator[Trial]:
        trial = _attempt(test.title, context, partial(test.run, context, level, seconds))
        if trial.verdict == "inconclusive":
            trial = replace(
                trial, remedy=f"Mend that, or leave this test out with {self._skipping(test.option)}."
            )
        yield trial

    def _skipping(self, option: str) -> str:
        return f"`--skip {','.join(sorted({*self.skip, option}))}`"

    def _look(self, name: str, title: str, draws: int) -> Trial:
        def look() -> Trial:
            last = title in (POSTERIOR, EXTENDED)
            # The audit's own cases have no modes that a run of the full length could miss.
            rules = Rules(
                self.tolerance if last else EARLY_TOLERANCE,
                self._share,
                modes=self.own_data or not last or self.contexts[name].case.edge,
            )
            trial, self.contexts[name] = posterior.look(self.contexts[name], title, draws, rules)
            return trial

        trial = _attempt(title, self.contexts[name], look)
        self._causes[name] = "" if trial.judgement is None else trial.judgement.cause
        return replace(trial, remedy=self._remedy(name)) if trial.verdict == "inconclusive" else trial

    def _early_look(self, name: str, title: str, draws: int) -> Iterator[Trial]:
        trial = self._look(name, title, draws)
        if self._causes[name] in ("short", "doubt"):
            trial = replace(trial, verdict="pass", detail="No fault shows in so short a run.", remedy="")
        yield replace(trial, decides=trial.verdict == "fail")
        if self._causes[name] in ("stuck", "unreached", "split"):
            yield from self._separate_calls(name)

    def _last_look(self, name: str) -> Iterator[Trial]:
        if draws := posterior.draws_in_reach(self.contexts[name], self.tolerance):
            trial = self._look(name, POSTERIOR, draws)
            more = draws * (np.nan if trial.judgement is None else trial.judgement.longer)
            if self._causes[name] in ("short", "doubt", "unhealthy") and more <= posterior.MOST_DRAWS:
                yield replace(trial, decides=False)
                trial = self._look(name, EXTENDED, round(more))
        else:
            spacing = self.contexts[name].spacing
            slow = (
                f"It takes {spacing:,.0f} draws for each effective one"
                if spacing < np.inf
                else "It hardly moves"
            )
            detail = f"{slow}, so a run to this tolerance would be too long."
            trial = Trial(POSTERIOR, name, "inconclusive", detail, remedy=self._remedy(name))
        yield trial
        if trial.verdict == "inconclusive" and self._causes[name] != "twins":
            yield from self._separate_calls(name)

    def _separate_calls(self, name: str) -> Iterator[Trial]:
        context = self.contexts[name]
        # A sampler that is slow at an edge may fairly need more warm-up there than it takes.
        excused = context.case.edge and context.spacing > QUICK
        if context.judge != "exact":  # nor do the identities tell a slow start from a wrong one
            excused = context.case.edge or self._causes[name] != "stuck"
        if name not in self._called and not excused:
            self._called.add(name)
            yield _attempt(posterior.CALLS, context, partial(posterior.separate_calls, context, self._share))

    def _remedy(self, name: str) -> str:
        """For the latest look at this case."""
        cause, again = self._causes[name], "and run `bentcoin audit` again."
        if cause in MENDS:
            return f"{'Take all randomness from `rng`' if cause == 'twins' else MENDS[cause]}, {again}"
        if cause == "drift":
            return f"Warm up for longer inside `sample`, {again}"
        if cause == "split" and self.contexts[name].judge != "exact":
            return f"Add a move between the modes, {again}"
        if cause == "nothing":
            return f"{NONE_IN_REACH} from these variables. Return others, or use other data, {again}"
        in_reach = partial(posterior.draws_in_reach, self.contexts[name])
        options = [self.tolerance / 2] if in_reach(self.tolerance) else [0.02, 0.05, 0.1, 0.2]
        tolerance = next((each for each in options if each >= 0.001 and in_reach(each)), None)
        if tolerance is None or cause == "stuck":
            return (
                f"{NONE_IN_REACH} while it moves so little. Update every variable, or thin inside `sample`, "
                f"{again}"
            )
        return with_options({"tolerance": f"{tolerance:g}"})

    def _between_looks(self, judged: list[str]) -> Iterator[tuple[float, str, Callable[[], Iterator[Trial]]]]:
        """The tests between the first look and the last: the processor time of each, and how to skip it."""
        for name in judged:
            tolerance = max(SECOND_TOLERANCE, 3 * self.tolerance)
            draws = min(posterior.draws_for(self.contexts[name], tolerance), 400_000)
            seconds = posterior.seconds_for(self.contexts[name], draws)
            yield seconds, "", partial(self._early_look, name, SECOND_LOOK, draws)
        small = [context for context in self.contexts.values() if not context.case.edge]
        cases = {
            "each": small,
            "one": small[:2][-1:],
            "real": [replace(self._latest, case=each.case) for each in self.real if not self.own_data],
            "large": [replace(self._latest, case=self.large.case)] if self.large else [],
        }
        for test in TESTS:
            for context in cases[test.cases]:
                if test.seconds and test.option not in self.skip and not test.lack(context):
                    seconds, level = 0.0, SHARE / len(cases[test.cases])
                    with suppress(Unsupported):  # the test itself will meet this too, and report it
                        seconds = test.seconds(context)
                    yield seconds, test.option, partial(self._test, test, context, level, seconds)

    def _foretell(self, judged: list[str], queue: list[tuple[float, str]]) -> None:
        """Tell the owner of a slow sampler how long the rest will take, and what would shorten it."""

        def minutes(tolerance: float, without: str | None = None) -> float:
            contexts = [self.contexts[name] for name in judged]
            last = sum(posterior.seconds_for(c, posterior.draws_in_reach(c, tolerance)) for c in contexts)
            others = sum(seconds for seconds, option in queue if option != without)
            return (last + others) / self._latest.pool.jobs / 60

        if (whole := minutes(self.tolerance)) * 60 <= LONG_SECONDS:
            return
        said, looser = (
            [f"If nothing fails, this audit will take about {whole:,.0f} min."],
            min(0.5, 5 * self.tolerance),
        )
        if minutes(looser) < 0.8 * whole:
            said.append(f"With `--tolerance {looser:g}` it would take at most {minutes(looser):,.1f} min.")
        else:
            looser = self.tolerance
        slowest = min((option for _, option in queue if option), key=partial(minutes, looser), default="")
        if slowest and minutes(looser, slowest) < 0.8 * minutes(looser):
            too = " too" * (len(said) > 1)
            said.append(
                f"With {self._skipping(slowest)}{too}, it would take {minutes(looser, slowest):,.1f} min."
            )
        self.notify(" ".join(said))
