"""Saving a topic model's run as it goes, and resuming it."""

import os
import time
from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bentcoin.formats import PathLike, plain, read_checkpoint, write_checkpoint
from bentcoin.models import InputError
from bentcoin.models.core.naming import describe_model

if TYPE_CHECKING:
    from bentcoin.analysis.fitting.topic_chains import FinishedChains, TopicRun

CHECKPOINT_SECONDS, PATIENCE = 5.0, 20  # between checkpoints: this long, or this many times one's writing
FOREIGN_CHECKPOINT = "It is kept. Repeat that run's arguments to resume it, delete it, or use another path."


def finish_with_checkpoints(run: "TopicRun", path: Path, sampler: str | None) -> "FinishedChains":
    """Run to the end, from the checkpoint if there is one, and leave the checkpoint at that end."""
    model, due = describe_model(run.model), 0.0
    identity = {
        "data": run.data.digest,
        "model or priors": {"name": model.name, "title": model.title, "priors": model.priors},
        "seed": run.chains.seed,
        "number of chains": run.settings.chains,
        "lengths": [astuple(stage) for stage in run.stages],
        "sampler": sampler,
    }
    if os.path.lexists(path):
        _resume(run, path, plain(identity))

    def save_if_due() -> None:
        nonlocal due
        if (began := time.monotonic()) >= due:
            _save(run, path, identity)
            due = time.monotonic() + max(CHECKPOINT_SECONDS, PATIENCE * (time.monotonic() - began))

    try:
        save_if_due()  # an unwritable path is found before the sampling
        chains = run.finish(save_if_due)
        _save(run, path, identity)
    except KeyboardInterrupt:
        _save(run, path, identity)
        raise
    return chains


def _save(run: "TopicRun", path: Path, identity: Mapping[str, object]) -> None:
    states, sweeps = run.chains.states, sorted(sweep for sweep in run.kept if sweep <= run.chains.sweep)
    arrays = {name: np.stack([state[name] for state in states]) for name in states[0]}
    kept = np.array([run.kept[sweep] for sweep in sweeps], np.min_scalar_type(run.model.topics))
    records = {"traces": run.traces, "kept": kept, "kept_sweeps": np.array(sweeps, np.int64)}
    write_checkpoint(path, arrays | records, identity)


def _resume(run: "TopicRun", path: Path, identity: Mapping[str, object]) -> None:
    arrays, meta = read_checkpoint(path)
    for name, value in identity.items():
        if not isinstance(meta, dict) or meta.get(name) != value:
            raise InputError(f"The checkpoint {path} differs in its {name}. {FOREIGN_CHECKPOINT}")
    if not _fits(run, arrays):
        raise InputError(f"The checkpoint {path} is damaged. Delete it, or use another path.")
    fresh = enumerate(run.chains.states)
    run.chains.states = [{name: np.array(arrays[name][chain]) for name in state} for chain, state in fresh]
    run.traces = arrays["traces"]
    run.kept = dict(zip(arrays["kept_sweeps"].tolist(), arrays["kept"], strict=True))


def _fits(run: "TopicRun", arrays: dict[str, np.ndarray]) -> bool:
    """Kernels check no bounds, so stored arrays must be just like those of a fresh run."""
    chains, topics = run.settings.chains, run.model.topics
    forms = {name: ((chains, *array.shape), array.dtype) for name, array in run.chains.states[0].items()}
    forms["traces"] = run.traces.shape, run.traces.dtype
    if any(name not in arrays for name in (*forms, "kept", "kept_sweeps")):
        return False
    if any((arrays[name].shape, arrays[name].dtype) != form for name, form in forms.items()):
        return False
    sweep, kept, sweeps = arrays["sweep"][0], arrays["kept"], arrays["kept_sweeps"]
    return bool(
        (arrays["sweep"] == sweep).all()
        and 0 <= sweep <= run.stages[-1].end
        and (kept.shape == (sweeps.size, chains, run.items) or not kept.size + sweeps.size)
        and np.isin((wanted := run.wanted(sweep))[wanted <= sweep], sweeps).all()
        and all(0 <= z.min(initial=0) <= z.max(initial=0) < topics for z in (arrays["z"], kept))
        and all((arrays[name] > 0).all() for name in run.model.unknown_priors)
    )


def require_unused(checkpoint: PathLike | None) -> None:
    """Refuse another run's checkpoint, which an output folder would discard once this run is published."""
    if checkpoint is not None and os.path.lexists(Path(checkpoint).expanduser()):
        raise InputError(f"The checkpoint {checkpoint} is from another kind of run. {FOREIGN_CHECKPOINT}")
