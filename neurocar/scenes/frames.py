"""What a scene shows at one moment, as plain data in metres and radians.

A frame does not change when its scene goes on, so it can be kept and painted later, at any size. Frames share the
parts that seldom change (`Wiring`, `Charts`, tracks), and a painter may cache by their identity.
"""

from dataclasses import dataclass

import numpy as np

from neurocar.viewer.theme import Colour
from neurocar_env import Car, Snapshot, Track
from trainers import Metrics


@dataclass(frozen=True, eq=False)
class Cars:
    """Cars of one shape, with one outline. Each array has a row for each."""

    shape: Car
    numbers: np.ndarray  # by which the scene knows them: members of a population, or racers
    poses: np.ndarray  # x, y, heading
    colours: np.ndarray  # red, green, blue
    outline: Colour | None = None
    translucent: bool = False


@dataclass(frozen=True, eq=False)
class Rays:
    """What some cars see. Each array has a row for each car."""

    poses: np.ndarray
    ends: np.ndarray  # (cars, rays, 2)


@dataclass(frozen=True, eq=False)
class Dots:
    """The cars on the small map. Later ones cover earlier ones."""

    poses: np.ndarray
    colours: np.ndarray


@dataclass(frozen=True, eq=False)
class NameTag:
    """A name above a car."""

    name: str
    colour: Colour
    position: np.ndarray  # x, y


@dataclass(frozen=True, eq=False)
class Trail:
    """Where a car has just been."""

    points: np.ndarray  # the oldest first
    colour: Colour


@dataclass(frozen=True, eq=False)
class Marks:
    """What cars have left on the road."""

    trails: tuple[Trail, ...]
    skids: np.ndarray  # (marks, 2, 2): the ends of each


@dataclass(frozen=True, eq=False)
class Stage:
    """One track with its cars."""

    followed: Snapshot  # of the one car that the camera follows, with its track and the traffic that it meets
    cars: tuple[Cars, ...]  # later ones cover earlier ones
    dots: Dots
    rays: tuple[Rays, ...] = ()
    wrecks: Cars | None = None  # these lie under everything else
    tags: tuple[NameTag, ...] = ()  # the most important first
    marks: Marks | None = None
    caption: str = ""  # what tells it from the other stages

    @property
    def track(self) -> Track:
        """The followed car's."""
        return self.followed.track_of(0)


@dataclass(frozen=True)
class Standing:
    """A line of a race's table."""

    name: str
    colour: Colour
    status: str  # a finishing time, or how far the car has come


@dataclass(frozen=True, eq=False)
class Ring:
    """Inputs that are one for each of many rays."""

    name: str
    nodes: np.ndarray
    bearings: np.ndarray  # rad left of ahead, for drawing: in the rays' order, and evenly spread
    share: float  # of the height of the inputs' column


@dataclass(frozen=True, eq=False)
class Wiring:
    """A network laid out in columns. Its nodes are the inputs, then the neurons, with the outputs last."""

    places: np.ndarray  # for each node: across and down, from 0 to 1
    column_sizes: np.ndarray  # for each node: how many share its column
    sources: np.ndarray  # for each edge: a node
    targets: np.ndarray  # for each edge: a node
    weights: np.ndarray  # for each edge
    biases: np.ndarray  # for each neuron
    rings: tuple[Ring, ...]
    input_labels: tuple[str, ...]
    output_labels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Network:
    """A network at work on one observation."""

    title: str
    wiring: Wiring
    values: np.ndarray  # for each node
    controls: np.ndarray  # for each output: a number, or whether it is pressed
    are_buttons: bool


@dataclass(frozen=True, eq=False)
class Sight:
    """The picture that a car observes."""

    title: str
    pixels: np.ndarray  # rows, columns, and one channel or three


@dataclass(frozen=True)
class Words:
    """What a run's counts are counts of."""

    success: str  # such as "finishers"
    family: str
    families: str


@dataclass(frozen=True)
class ChangeMark:
    """Something that the user did to a run."""

    generation: int
    what: str


@dataclass(frozen=True, eq=False)
class Charts:
    """A run so far."""

    history: tuple[Metrics, ...]  # a row for each finished generation
    lineage: tuple[np.ndarray, ...]  # also for the one being played: each family's founder, members and hue
    words: Words
    changes: tuple[ChangeMark, ...]


@dataclass(frozen=True, eq=False)
class Frame:
    """Everything in one picture. The network and the charts are left out when the view has no panels."""

    stages: tuple[Stage, ...]  # one above the other
    figures: dict[str, str]  # values by their labels, the most important first
    standings: tuple[Standing, ...] = ()  # the winner first
    network: Network | None = None
    charts: Charts | None = None
    sight: Sight | None = None  # in place of a network, whose inputs would be too many to draw
    place: str = ""  # the track's name
    note: str | None = None  # a line above the stages, such as who has won
    title: str = ""  # of a video
    caption: str = ""  # in large type, beside the title
