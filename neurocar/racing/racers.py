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
    """One car of a race, which updates it at each step. For an opponent it updates only `running`."""

    name: str
    driver: Driver | None  # None for an opponent of the environment
    env: AnyEnv  # has this driver's sensors and actions
    car: int = 0  # the car's number in its world, and its row in `env`
    running: bool = True  # whether its episode goes on
    observation: Observation = None
    reward: float = 0.0  # of the last step, so 0 for a car that was already out
    total_reward: float = 0.0  # the return so far
    terminated: bool = False  # the flags and `info` are those of the last step that the car drove
    truncated: bool = False
    info: Info = field(default_factory=dict)


@dataclass(frozen=True)
class Standing:
    """One racer's result so far."""

    name: str
    position: int  # 1 for the leader
    finished: bool  # whether it has crossed the finish line
    time: float  # s that it has raced, so for a finisher its finishing time
    distance: float  # m from the start line: the farthest that it has come
    ending: Ending
    racer: int  # its index in `Race.racers`
