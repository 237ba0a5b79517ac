"""What a scene shows at one moment, as data in metres and radians, with all its words.

A frame does not change when its scene goes on, so it can be kept and painted later, at any size. Frames share the
parts that seldom change (`Wiring`, `Charts`, tracks), and a painter may cache by their identity.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from neurocar.racing import Standing
from neurocar.scenes.colours import Colour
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
    """The distance rays of some cars. Each array has a row for each car."""

    poses: np.ndarray
    ends: np.ndarray  # (cars, rays, 2)
    angles: tuple[float, ...]  # degrees left of ahead


@dataclass(frozen=True, eq=False)
class Dots:
    """The cars on the small map. Later ones cover earlier ones."""

    poses: np.ndarray
    colours: np.ndarray


_NO_DOTS = Dots(np.zeros((0, 3)), np.zeros((0, 3), int))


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


@dataclass(frozen=True)
class TableRow(Standing):
    """A racer's standing, as the table of a race shows it."""

    colour: Colour
    status: str  # a finishing time, a gap, or how far the car has come


@dataclass(frozen=True, eq=False)
class Ring:
    """The inputs of many rays, which are drawn as a ring."""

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


@dataclass(frozen=True, eq=False)
class CarReport:
    """Everything that is shown about one car while it is followed."""

    name: str
    colour: Colour
    pose: np.ndarray
    speed: float  # m/s
    ending: str  # such as "crashed after 23 m in 2.1 s"; empty while it drives
    opponents: np.ndarray  # poses of the cars that it meets and the roster lacks; NaN once they leave the road
    obstacles: np.ndarray  # poses of its boxes
    rays: Rays | None  # of a dense scan, only some
    network: Network | None
    figures: dict[str, str] = field(default_factory=dict)  # if there are any, they replace the frame's


@dataclass(frozen=True, eq=False)
class Roster:
    """The cars of a stage that can be followed. Each keeps its number from frame to frame."""

    ranking: list[int]  # their numbers, the best so far first
    report: Callable[[int], CarReport]
    biography: Callable[[int], str]
    sample_of: int | None = None  # the number of cars in play, if some of them may be left out


@dataclass(frozen=True, eq=False)
class Stage:
    """One track with its cars."""

    followed: Snapshot  # of the one car that the camera follows, with its track and the traffic and boxes that it meets
    cars: tuple[Cars, ...] = ()  # later ones cover earlier ones
    dots: Dots = _NO_DOTS
    trails: tuple[Trail, ...] = ()
    skids: np.ndarray = field(default_factory=lambda: np.zeros((0, 2, 2)))  # the ends of each skid mark
    rays: tuple[Rays, ...] = ()
    wrecks: Cars | None = None  # these lie under everything else
    tags: tuple[NameTag, ...] = ()  # the most important first
    caption: str = ""  # what tells it from the other stages
    roster: Roster | None = None  # if the view asks for it; the stage then has no cars, dots or marks

    @property
    def track(self) -> Track:
        """The track that the followed car is on."""
        return self.followed.track_of(0)


@dataclass(frozen=True)
class ChartLabels:
    """The nouns in a run's charts, which depend on its task and its algorithm."""

    success: str  # such as "finishers"
    family: str
    families: str


@dataclass(frozen=True)
class ChangeMark:
    """A change that the user made to a run."""

    generation: int
    what: str


@dataclass(frozen=True, eq=False)
class Charts:
    """The data of a run's fitness and lineage charts."""

    history: tuple[Metrics, ...]  # a row for each finished generation
    lineage: tuple[np.ndarray, ...]  # also for the one being played: each family's founder, members and hue
    labels: ChartLabels
    changes: tuple[ChangeMark, ...]


@dataclass(frozen=True, eq=False)
class Frame:
    """Everything in one picture. The network and the charts are left out when the view has no panels."""

    stages: tuple[Stage, ...]  # one above the other
    figures: dict[str, str]  # values by their labels, the most important first
    standings: tuple[TableRow, ...] = ()  # the winner first
    network: Network | None = None
    charts: Charts | None = None
    sight: Sight | None = None  # in place of a network, whose inputs would be too many to draw
    place: str = ""  # the track's name
    note: str | None = None  # a line above the stages, such as who has won
    differences: str = ""  # what differs between the cars of a race; shown throughout, below the note
    title: str = ""  # of a video
    caption: str = ""  # in large type, beside the title
