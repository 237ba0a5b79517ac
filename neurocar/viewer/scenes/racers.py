"""A driver in an environment of its own, so that the sensors and wrappers of those in a race may differ."""

from collections.abc import Sequence

from neurocar.drivers import Driver
from neurocar.viewer import theme
from neurocar.viewer.frames import Network
from neurocar.viewer.scenes.fleet import Fleet
from neurocar.viewer.scenes.network import NetworkProbe
from neurocar.worlds import World
from neurocar_base.errors import InputError
from neurocar_base.protocols import Policy, Resets, SingleEnv
from neurocar_env import STEPS_PER_SECOND, Snapshot
from trainers import TEST_SEED, Champion

MOST_RACERS = 40
_OWN_OPTIONS = ("rays", "ray_range", "observe", "actions", "car")


class Racer:
    """A policy that plays the first test scenario. `champion` is the network to show, if it has one.

    Attributes:
        running: Whether its episode goes on.
        info: Of its last step.
    """

    def __init__(
        self, name: str, colour: theme.Colour, env: SingleEnv, policy: Policy, champion: Champion | None = None
    ) -> None:
        self.name = name
        self.colour = colour
        self.env = env
        self.fleet = Fleet(env)
        self._policy = policy
        self._probe = None
        if champion is not None:
            self._probe = NetworkProbe(champion, env.unwrapped.observation_labels, env.unwrapped.action_labels)
        self.restart()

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

    def _clock(self) -> int:
        return round(self.fleet.snapshot().seconds[0] * STEPS_PER_SECOND)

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


def racer_in(world: World, driver: Driver, colour: theme.Colour) -> Racer:
    """`driver` on the track of `world`, with its own sensors, controls and wrappers."""
    shared = {key: value for key, value in world.options.items() if key not in _OWN_OPTIONS}
    own = {key: value for key, value in driver.world.options.items() if key in _OWN_OPTIONS}
    env = World(world.id, {**shared, **own}).make(split="test")
    return Racer(driver.name, colour, env, driver.champion, driver.champion)


def line_up(drivers: Sequence[Driver]) -> list[Racer]:
    """Everyone on the first driver's track, each in a colour of its own."""
    if len(drivers) > MOST_RACERS:
        raise InputError(f"a race takes at most {MOST_RACERS} drivers, not {len(drivers)}")
    return [
        racer_in(drivers[0].world, driver, theme.RACERS[index % len(theme.RACERS)])
        for index, driver in enumerate(drivers)
    ]
