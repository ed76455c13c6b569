"""A fit's own chains, held to their conditionals."""

from dataclasses import replace
from functools import partial

from bentcoin.analysis.fitting.request import FitRequest
from bentcoin.analysis.fitting.topic_chains import FinishedChains
from bentcoin.comparisons.advice import NONE_IN_REACH, audit_command, with_options
from bentcoin.comparisons.conditionals.judge import judge_tracks
from bentcoin.comparisons.conditionals.tracks import track
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE, Judgement
from bentcoin.models import Draws, TopicModel
from bentcoin.samplers.kernels.topic_gibbs import per_document

WORK = 2e9  # non-zero cells × topics, over all the states that are measured
MOST_CHAINS = 8
TOLERANCE = 0.1


def check_chains(request: FitRequest[TopicModel], run: FinishedChains) -> Judgement | None:
    """From the last states that were kept, before they are relabelled. One topic leaves nothing to check."""
    model, data, chains = request.model, request.data, min(len(run.z), MOST_CHAINS)
    if model.topics == 1:
        return None

    def state(chain: int, kept: int) -> Draws:
        priors = {name: run.series[name][1][chain, run.kept[kept]] for name in model.unknown_priors}
        return {"z": run.z[chain, kept], **priors}

    work = chains * model.topics * (data.counts.nnz + 10 * sum(data.shape))
    work *= 10 if per_document(model, data) else 1  # whose conditionals take a logarithm for each cell
    last = run.summarised[-max(2, int(WORK // work)) :]
    states = [[state(chain, kept) for kept in last] for chain in range(chains)]
    tracks = list(request.executor.map(partial(track, model, data, digits={}), states))
    judgement = judge_tracks(model, tracks, TOLERANCE, FALSE_ALARM_RATE)
    test = (
        "Test the sampler's code with "
        f"{audit_command(model, request.run.settings.get('sampler', 'bentcoin'))}."
    )
    if judgement.cause == "drift":
        return replace(judgement, remedy=with_options({"warmup": 4 * run.convergence.sweeps}))
    remedies = {
        "pass": "",
        "fail": test,
        "inconclusive": f"{NONE_IN_REACH} from the states that a fit keeps. {test}",
    }
    return replace(judgement, remedy=remedies[judgement.verdict])
