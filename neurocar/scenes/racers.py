"""A driver in an environment of its own, so that the sensors and wrappers of those in a race may differ."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from neurocar.drivers import Driver, DriverLike
from neurocar.scenes.fleet import Fleet, require_drawable
from neurocar.scenes.frames import Network, Sight
from neurocar.scenes.network import NetworkProbe
from neurocar.viewer import theme
from neurocar_base.errors import InputError
from neurocar_base.protocols import Action, Observation, Policy, Resets, SingleEnv
from neurocar_env import STEPS_PER_SECOND, DrivingEnv, Snapshot, Track
from trainers import TEST_SEED, Champion, EnvDescription, labels_of

MOST_RACERS = 40


def has_own_code(env: EnvDescription) -> bool:
    """Whether a user's wrapper, function or subclass sees its steps."""
    return bool(env.wrappers or env.factory) or env.core_type is not DrivingEnv


class Held:
    """Asks a policy once in so many steps."""

    def __init__(self, policy: Policy, steps: int) -> None:
        self._policy = policy
        self._steps = steps
        self._taken = 0

    def reset(self) -> None:
        """Begin an episode."""
        self._taken = 0
        if isinstance(self._policy, Resets):
            self._policy.reset()

    def __call__(self, observation: Observation) -> Action:
        if self._taken % self._steps == 0:
            self._action = self._policy(observation)
        self._taken += 1
        return self._action


class Racer:
    """A policy that plays the first test scenario. `champion` is the network to show, if it has one.

    Attributes:
        running: whether its episode goes on.
        info: of its last step.
        shares_the_road: whether it can meet the other racers.
    """

    shares_the_road = False

    def __init__(
        self, name: str, colour: theme.Colour, env: SingleEnv, policy: Policy, champion: Champion | None = None
    ) -> None:
        self.name = name
        self.colour = colour
        self.env = env
        self.fleet = Fleet(env)
        self._policy = policy
        self._probe = NetworkProbe(champion, labels_of(env)) if champion and not champion.layout.picture else None
        self.restart()

    @classmethod
    def of(cls, driver: Driver, colour: theme.Colour) -> Self:
        """A driver in its own environment."""
        described = driver.env
        repeat = described.options.get("action_repeat")
        if has_own_code(described) or "max_episode_steps" in described.options or not isinstance(repeat, int):
            env = described.single("test")
            return cls(driver.name, colour, env, driver.policy_for(env), driver.champion)
        # Holding the action here gives the same episode, and a picture of every step.
        env = described.changed({"action_repeat": 1}).single("test")
        return cls(driver.name, colour, env, Held(driver.policy_for(env), repeat), driver.champion)

    def restart(self) -> None:
        """Go back to the start, with no memory of the last episode."""
        if isinstance(self._policy, Resets):
            self._policy.reset()
        self._observation, self.info = self.env.reset(seed=TEST_SEED)
        self.running = True
        self._steps_owed = 0
        self._steps_an_action: int | None = None

    def step(self) -> None:
        """Let one step of the simulation pass. Under a wrapper that repeats actions, that is less than one action."""
        self._steps_owed += 1
        if not self.running or self._steps_owed <= 0:
            return
        if self._steps_an_action is None:
            before = self._clock()
            self._act()
            self._steps_an_action = max(self._clock() - before, 1)
        else:
            self._act()
        self._steps_owed -= self._steps_an_action

    def _act(self) -> None:
        self._observation, _, terminated, truncated, self.info = self.env.step(self._policy(self._observation))
        self.running = not (terminated or truncated)

    def snapshot(self) -> Snapshot:
        """Of its car."""
        return self.fleet.snapshot()

    def ray_ends(self) -> np.ndarray | None:
        """(1, rays, 2): where its rays stop."""
        return self.fleet.ray_ends(np.zeros(1, int))

    def close(self) -> None:
        """Close its environment."""
        self.env.close()

    def _clock(self) -> int:
        return round(self.fleet.snapshot().seconds[0] * STEPS_PER_SECOND)

    @property
    def track(self) -> Track:
        """The one that its episode is on."""
        return self.fleet.cores[0].track

    @property
    def crashed(self) -> bool:
        """Whether it has hit something."""
        return bool(self.info.get("crashed"))

    def status(self, now: Snapshot) -> str:
        """Its finishing time, or how far it has come."""
        if now.finished[0]:
            return f"{now.seconds[0]:.2f} s"
        distance = f"{now.distance[0]:.0f} m"
        if self.running:
            return distance
        return f"crashed at {distance}" if self.crashed else f"stopped at {distance}"

    def network(self) -> Network | None:
        """Its network at work, if it has one to show."""
        return self._probe.look(self._observation, f"NETWORK OF {self.name}") if self._probe else None

    def sight(self) -> Sight | None:
        """Its picture, if it observes one."""
        pixels = self.fleet.picture(0)
        return None if pixels is None else Sight(f"WHAT {self.name} SEES", pixels)


def as_entrants(drivers: "DriverLike | Sequence[DriverLike] | None") -> list[DriverLike]:
    """No driver, one, or several, as a list."""
    if drivers is None:
        return []
    if isinstance(drivers, Sequence) and not isinstance(drivers, str):
        return list(drivers)
    return [drivers]


def line_up(drivers: Sequence[Driver]) -> list[Racer]:
    """Everyone on the first driver's track, with its own sensors, car and wrappers, and a colour of its own."""
    check_field(drivers)
    racers = [
        Racer.of(replace(driver, env=driver.env_in(drivers[0].env)), colour)
        for driver, colour in zip(drivers, itertools.cycle(theme.RACERS))
    ]
    for racer in racers[1:]:
        if racer.track != racers[0].track:
            raise InputError(
                f"{racer.name} cannot race on {racers[0].track.name}: its environment's code chooses "
                f"{racer.track.name}; name it first, and the others will go there"
            )
    return racers


def check_field(drivers: Sequence[Driver]) -> None:
    """Raise an InputError unless they can be shown together."""
    if len(drivers) > MOST_RACERS:
        raise InputError(f"a race takes at most {MOST_RACERS} drivers, not {len(drivers)}")
    for driver in drivers:
        require_drawable(driver.env)
    for one, other in itertools.combinations(drivers, 2):
        remembers = one.champion.layout.recurrent if one.champion else isinstance(one.policy, Resets)
        if one.policy is other.policy and remembers:
            raise InputError(f"{one.name} and {other.name} would share one memory; give each a policy of its own")
