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
    """Raise an InputError unless TensorBoard is installed."""
    if importlib.util.find_spec("tensorboard") is None:
        raise InputError("TensorBoard is missing: install NeuroCar with its extra, pip install '.[tensorboard]'")


class Board:
    """Writes a new file of events in a folder. The x axis is in simulation steps.

    Args:
        env_steps: the steps that the run has kept. Events beyond them are of generations that will be played again.
    """

    def __init__(self, folder: Path, env_steps: int) -> None:
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog
        from tensorboard.summary.writer.event_file_writer import EventFileWriter

        self._folder = folder
        # A START makes TensorBoard drop the events from its step on, unless it is the first START in the folder.
        start = Event(wall_time=time.time(), step=env_steps + 1, session_log=SessionLog(status=SessionLog.START))
        with writing(folder):
            self._writer = EventFileWriter(str(folder), max_queue_size=1000, flush_secs=5)
            self._writer.add_event(start)
            self._writer.add_event(start)

    def add(self, row: Metrics, champion_success: float, losses: Mapping[str, float]) -> None:
        """Add a generation's figures."""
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
        with writing(self._folder):
            self._writer.add_event(event)

    def flush(self) -> None:
        """Write the events that are waiting."""
        with writing(self._folder):
            self._writer.flush()

    def close(self) -> None:
        """Write the events that are waiting, and close the file."""
        with writing(self._folder):
            self._writer.close()
