"""Repeating a run whose course depended on the clock, or on a budget that a resume changed.

The share of the budget that is spent decides when `evaluation.validations` fall, and an agent's learning rate. Where
the settings cannot give that share again, config.toml records it as `[pace]`.
"""

import math

from neurocar_base.digests import digest
from trainers.run.budget import Budget
from trainers.run.learner import Algorithm
from trainers.run.provenance import Provenance
from trainers.settings.config import Pace


def follow_pace(budget: Budget, pace: Pace | None, made_by: Provenance, algorithm: Algorithm) -> None:
    """Make a budget follow a recorded pace, if its run is a repeat of the one that recorded it."""
    if pace is None or pace.run != digest(made_by) or budget.max_seconds:
        return
    if algorithm.has_population:
        budget.followed = pace
    elif not budget.max_steps and (budget.max_generations or math.inf) <= pace.generations:
        budget.followed = pace
        budget.max_seconds = math.inf  # an agent's rounds end at the marks only if its budget has steps or a clock


def pace_of(budget: Budget, made_by: Provenance, algorithm: Algorithm, last_cut: int, changed: bool) -> Pace | None:
    """Return the pace that config.toml has to record, or None if the settings alone repeat the run.

    Args:
        last_cut: the steps at which the last round of training ended.
        changed: whether the run has had another budget before.
    """
    if budget.followed and budget.generations <= budget.followed.generations:
        return budget.followed
    matters = budget.marks or not algorithm.has_population
    if not (matters and budget.generations and budget.readings and (budget.max_seconds or budget.followed or changed)):
        return None
    cut_at = None if algorithm.has_population else last_cut
    return Pace(run=digest(made_by), generations=budget.generations, cut_at=cut_at, readings=tuple(budget.readings))
