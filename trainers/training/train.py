"""A whole run in one call."""

import contextlib
from collections.abc import Callable, Mapping

from neurocar_base.errors import InputError
from neurocar_base.files import PathLike
from neurocar_base.settings import merged
from trainers.environments.description import EnvLike
from trainers.evaluation.cluster import cluster_for
from trainers.run.metrics import Metrics, Result
from trainers.settings.config import TrainConfig
from trainers.training.training import Training


def train(
    env: "EnvLike | None" = None,
    config: TrainConfig | Mapping[str, object] | None = None,
    *,
    out: PathLike | None = None,
    resume: PathLike | None = None,
    workers: int | None = None,
    ray_address: str | None = None,
    on_generation: Callable[[Metrics], None] | None = None,
    **settings: object,
) -> Result:
    """Train on any Gymnasium environment with flat observations.

    Example:
        result = trainers.train("CartPole-v1", {"ga.elites": 2}, generations=20)
        action = result.champion(observation)

    Args:
        env: an id; a function `make()` that returns one environment; a function `make(n)` that returns a vector of
            n; or an `EnvDescription`. It may be left out if `config` or the resumed run names one.
        config: settings by the dotted keys of config.toml, or a preset from `read_config`.
        out: a run folder. Without it nothing is written.
        resume: a run folder to carry on, with its own settings.
        workers: share each generation between this many Ray workers.
        ray_address: join this Ray cluster.
        on_generation: called with each generation's metrics.
        settings: further settings, such as `algo="es"`, `seed=1` or `max_seconds=10`.

    Raises:
        InputError: a setting is wrong, or would have no effect.
        KeyboardInterrupt: after Ctrl-C or SIGTERM, once the run is saved.
    """
    if resume is not None and out not in (None, resume):
        raise InputError("a resumed run stays in its folder; leave out `out`")
    preset = config if isinstance(config, TrainConfig) else None
    given = merged({} if preset else merged({}, config or {}), settings)  # type: ignore[arg-type]
    with contextlib.ExitStack() as resources:
        cluster = resources.enter_context(cluster_for(workers, ray_address))
        training = Training(env, preset, resume or out, settings=given, resume=resume is not None, cluster=cluster)
        result = resources.enter_context(training).run(on_generation)
    if result.interrupted:
        raise KeyboardInterrupt
    return result
