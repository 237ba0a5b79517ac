"""The data that a race keeps about each of its cars."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from neurocar.drivers import Driver
from neurocar_base.protocols import AnyEnv, Info, Observation

# "survived" is lasting to the time limit where that is the goal.
# "stopped" is any other end: a stall, the time limit, a wrapper's rule, or for an opponent the last driver's end.
Ending: TypeAlias = Literal["racing", "finished", "survived", "crashed", "stopped"]


@dataclass(eq=False)
class Racer:
    """One car of a race. The race updates it at each step.

    Attributes:
        name: the driver's name, or "opponent 1" and so on.
        driver: None for a rule-based opponent of the environment, which has only `name`, `car` and `running`.
        env: the environment that has this driver's sensors and actions.
        car: the car's number in its world, and its row in `env`.
        running: whether its episode goes on.
        observation: what the driver senses now.
        reward: the reward of the last step, which is 0 for a car that was already out.
        total_reward: the return so far.
        terminated: Gymnasium's flag, from the last step that the car drove.
        truncated: likewise.
        info: likewise.
    """

    name: str
    driver: Driver | None = None
    env: AnyEnv | None = None
    car: int = 0
    running: bool = True
    observation: Observation = None
    reward: float = 0.0
    total_reward: float = 0.0
    terminated: bool = False
    truncated: bool = False
    info: Info = field(default_factory=dict)


@dataclass(frozen=True)
class Standing:
    """One racer's result so far.

    Attributes:
        name: the racer's name.
        position: 1 for the leader.
        finished: whether it has crossed the finish line.
        time: the seconds that it has raced, so for a finisher its finishing time.
        distance: the farthest that it has come, in metres from the start line.
        ending: how its race ended, or "racing".
        racer: its index in `Race.racers`.
    """

    name: str
    position: int
    finished: bool
    time: float
    distance: float
    ending: Ending
    racer: int
