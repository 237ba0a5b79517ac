"""One line of a comparison: a trained run, or a baseline, and how it did on the test scenarios."""

from dataclasses import dataclass, field, replace

import numpy as np

from neurocar.experiments import driving_core
from neurocar.scoring import score
from neurocar_base.protocols import Policy, SingleEnv
from trainers import Transition

RELIABLE = 0.8  # of episodes that succeed
_MOST_TRACE_POINTS = 1000


@dataclass(frozen=True)
class Entry:
    """The results of one run, driver or baseline. None means that something never happened, or does not apply."""

    algo: str
    seed: int | None = None
    actions: str | None = None
    error: str | None = None
    env_steps: int | None = None
    seconds: float | None = None
    first_success_steps: int | None = None
    first_success_seconds: float | None = None
    mean_return: float | None = None
    success_rate: float = 0.0
    lap_time: float | None = None
    lap_ratio: float | None = None  # over the reference lap
    # When its champion first passed `RELIABLE` of the validation scenarios.
    reliable_steps: int | None = None
    reliable_seconds: float | None = None
    validations: int | None = None  # the marks of its budget; None for a run that paid for its validation
    action_repeat: int | None = None
    curve: list[list[float]] = field(default_factory=list)  # steps, seconds and the champion's validation return
    trace: list[list[float]] = field(default_factory=list)  # x, y and speed in the first test scenario


def tested(entry: Entry, policy: Policy, env: SingleEnv, episodes: int) -> Entry:
    """Test a policy on this many scenarios, and return the entry with the results."""
    core = driving_core(env)
    trace = []

    def note_place(episode: int, _step: Transition) -> None:
        if core and episode == 0:
            now = core.snapshot()
            trace.append([*now.pose[0, :2], now.speed[0]])

    result = score(policy, env, episodes, on_step=note_place)
    return replace(
        entry,
        actions=core.config.actions if core else None,
        action_repeat=core.action_repeat if core else None,
        mean_return=result.mean_return,
        success_rate=result.success_rate,
        lap_time=result.lap_time,
        lap_ratio=result.lap_time / result.reference_lap_time
        if result.lap_time and result.reference_lap_time
        else None,
        trace=np.round(trace[:: len(trace) // _MOST_TRACE_POINTS + 1] + trace[-1:], 2).tolist(),
    )
