"""A run's figures as TensorBoard events, under the tags that Stable-Baselines3 uses."""

import importlib.util
import math
import time
from collections.abc import Mapping
from pathlib import Path

from neurocar_base.errors import InputError
from neurocar_base.files import writing
from trainers.run.metrics import Metrics


def require_tensorboard() -> None:
    """Raise an InputError unless it is installed."""
    if importlib.util.find_spec("tensorboard") is None:
        raise InputError("TensorBoard is missing: install NeuroCar with its extra, pip install '.[tensorboard]'")


class Board:
    """Writes a new file of events in a folder. Its x axis is in simulation steps."""

    def __init__(self, folder: Path) -> None:
        from tensorboard.summary.writer.event_file_writer import EventFileWriter

        with writing(folder):
            self._writer = EventFileWriter(str(folder), max_queue_size=1000, flush_secs=5)

    def add(self, row: Metrics, champion_success: float, losses: Mapping[str, float]) -> None:
        """Add a generation."""
        from tensorboard.compat.proto.event_pb2 import Event

        figures = {
            "rollout/ep_rew_mean": row.mean_return,
            "rollout/ep_rew_max": row.best_return,
            "rollout/success_rate": row.success_share,
            "eval/mean_reward": row.champion_return,
            "eval/success_rate": champion_success,
            "time/fps": row.env_steps / row.seconds,
            **({"population/diversity": row.diversity, "population/families": row.families} if row.families else {}),
            **{f"train/{name}": value for name, value in losses.items()},
        }
        event = Event(wall_time=time.time(), step=row.env_steps)
        for tag, value in figures.items():
            if not math.isnan(value):
                event.summary.value.add(tag=tag, simple_value=value)
        self._writer.add_event(event)

    def close(self) -> None:
        """Write what is waiting."""
        self._writer.close()
