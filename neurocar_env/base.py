"""What the two engines have in common, outside the kernel."""

import math
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from neurocar_base.errors import InputError
from neurocar_env import STEPS_PER_SECOND
from neurocar_env.config import Config
from neurocar_env.sim import controls
from neurocar_env.sim.records import FINISHED, RUNNING, STEP_SECONDS
from neurocar_env.sim.roads import time_limit_on
from neurocar_env.sim.simulation import Simulation
from neurocar_env.sim.traffic import EMPTY
from neurocar_env.snapshot import Snapshot
from neurocar_env.tracks.catalogue import with_files_read
from neurocar_env.tracks.track import Track

METADATA: dict[str, Any] = {
    "render_modes": ["human", "rgb_array"],
    "render_fps": STEPS_PER_SECOND,
    "parks_finished": True,
}
FLOAT32 = np.dtype(np.float32)


class Driving:
    """Options, state, and the views that a viewer or a scripted driver needs."""

    metadata: dict[str, Any]
    render_mode: str | None

    def _set_up(self, options: dict[str, Any], count: int, **engine: Any) -> None:
        self._given = with_files_read(Config.parse(options))
        self._sim = Simulation(self._given, count, **engine)
        self.tracks = self._sim.tracks
        limits = {time_limit_on(track, self._given) for track in self.tracks}
        self.config = self._given.model_copy(update={"time_limit": limits.pop() if len(limits) == 1 else None})
        self.observation_labels, self.action_labels = self._sim.labels, controls.LABELS[self.config.actions]
        self.render_mode = self.config.render_mode
        varies = len(self.tracks) > 1 or self.config.random_start or self._sim.traffic_slots > 0
        self.metadata = {**METADATA, "same_for_every_seed": not varies}
        self._view: Any = None

    @property
    def track(self) -> Track:
        """The track of the first car's episode."""
        return self.tracks[int(self._sim.cars["track"][0, 0])]

    def portable_options(self) -> dict[str, Any]:
        """The options that were given, as plain data that holds any track of the user's own."""
        options = self._given.model_dump(mode="json", exclude_unset=True, exclude={"track", "render_mode", "split"})
        tracks = [entry.to_dict() if isinstance(entry, Track) else entry for entry in self._given.track_entries]
        return {**options, "track": tracks if isinstance(self._given.track, tuple) else tracks[0]}

    def snapshot(self) -> Snapshot:
        field = self._sim.field
        traffic = self._sim.traffic.transpose(0, 2, 1).astype(float)
        traffic[traffic[..., 1] == EMPTY] = math.nan
        traffic[..., 0] += self._sim.traffic_speed * field("clock")[:, None]
        return Snapshot(
            car=self.config.car,
            tracks=self.tracks,
            track_index=field("track").astype(int),
            pose=self._poses(),
            speed=np.hypot(field("vx"), field("vy")),
            steering=field("steering"),
            distance=field("best"),
            arc=field("arc"),
            seconds=field("steps") * STEP_SECONDS,
            laps=field("laps_done").astype(int),
            lap_time=field("lap_time"),
            running=field("outcome") == RUNNING,
            finished=field("outcome") == FINISHED,
            traffic=traffic,
        )

    def ray_ends(self, cars: Any = slice(None)) -> np.ndarray:
        """(cars, rays, 2): where each ray meets something, or runs out. `cars` indexes some of them."""
        lengths = self._sim.ray_lengths(cars)
        poses = self._poses()[cars]
        angles = poses[:, 2:] + np.radians(self.config.rays)
        return poses[:, None, :2] + lengths[..., None] * np.stack([np.cos(angles), np.sin(angles)], axis=-1)

    def get_state(self) -> dict[str, np.ndarray]:
        """A copy of everything that decides what happens next, as plain arrays."""
        return self._sim.get_state()

    def set_state(self, state: dict[str, np.ndarray]) -> None:
        self._sim.set_state(state)

    def _poses(self) -> np.ndarray:
        return np.column_stack([self._sim.field(name) for name in ("x", "y", "heading")])

    def _draw(self, cars: range) -> list[np.ndarray]:
        """A frame for each car; in "human" mode, show the first in a window."""
        if not self._sim.started:
            raise ResetNeeded("call reset() before render()")
        if self._view is None:
            from neurocar_env.rendering.env_view import EnvView

            self._view = EnvView(on_screen=self.render_mode == "human")
        return self._view.frames(self.snapshot(), self.ray_ends(), cars)

    def _close_view(self) -> None:
        if self._view is not None:
            self._view.close()
            self._view = None

    def _as_array(self, actions: Any, shape: tuple[int, ...]) -> np.ndarray:
        """The slow way in, for actions that are not already float32 arrays of the right shape."""
        if not self._sim.started:
            raise ResetNeeded("call reset() before step()")
        try:
            array = np.array(actions, np.float64, order="C")
        except (TypeError, ValueError):
            raise InputError(f"the action is not an array of numbers: {actions!r:.80}") from None
        if array.shape != shape:
            raise InputError(f"the action has shape {array.shape}; expected {shape}")
        return array.reshape(shape or (1,))

    def _invalid(self, actions: np.ndarray) -> InputError:
        expected = controls.EXPECTED.get(self.config.actions, "finite numbers")
        rows = actions.reshape(self._sim.count, -1)
        car = int(np.argmin(np.isfinite(rows).all(axis=1)))
        culprit = f"car {car} has {rows[car].tolist()}" if not np.isfinite(rows).all() else f"got {actions}"
        return InputError(f"the action must hold {expected}; {culprit}")

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self._given, name) for name in self._given.model_fields_set}

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: vars(self)[name] for name in ("spec", "_np_random", "_np_random_seed") if name in vars(self)}
        return {"arguments": self._arguments(), "state": self.get_state(), "attributes": kept}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        self.__init__(**stored["arguments"])  # type: ignore[misc]
        vars(self).update(stored["attributes"])
        self.set_state(stored["state"])
