"""`Track`: a road, as a centre line with a width on each side."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import TypedDict, Unpack

import numpy as np
import shapely
from numpy.typing import ArrayLike

from neurocar_base.errors import InputError
from neurocar_base.files import PathLike, write_text
from neurocar_base.text import printable
from neurocar_env.car import Car
from neurocar_env.tracks import fitting, geometry, own_walls, saving

MAX_POINTS = 1_000_000
MAX_COORDINATE = 1e12  # in a file's own unit
MAX_LENGTH = 200_000.0  # m
_MAX_WIDTHS_LONG = 50_000  # length over width, which sets the number of nodes
_WIDTH_RANGE = (0.2, 200.0)  # m
_WALL_TOLERANCE = 1 / 200  # of the road's width
_FINER_WALLS = np.array([1, 3, 10, 100, 10_000])  # divisors of that tolerance, tried until no walls cross
_FARTHEST = 1e8  # m from the origin
ENLARGED = "it is at model scale, so it is enlarged {:g} times; track_scale changes that"


class TrackArguments(TypedDict, total=False):
    """Some or all of the arguments of `Track`."""

    points: ArrayLike
    widths: ArrayLike | None
    closed: bool | None
    scale: float | None
    road_width: float | None
    default_width: float | None
    start: float
    adapt: bool
    name: str
    lanes: tuple[float, ...]
    outlines: Sequence[ArrayLike] | None


class Track:
    """An immutable road, driven in the order of its points.

    Args:
        points: (n, 2) positions along the middle of the road.
        widths: in the points' unit. One total width, (n,) total widths, or (n, 2) widths to the right and
            left. Without them the road has the default width.
        closed: whether it is a loop. Guessed if None.
        scale: multiplies points and widths. If None, a road that is too small for `car` is enlarged.
        road_width: a total width in metres, after scaling, that replaces `widths`.
        default_width: the width in metres if no other is given. If None it suits `car`: 10.5 m for the standard car.
        car: the car for which a missing scale and default width are chosen; the standard car if None.
        start: where on a loop the start line is, as a share of the way round from the first point.
        adapt: where stretches come close, narrow the default width and make the walls finer; and allow more time
            where corners are tight.
        lanes: for a straight road with traffic, the centre of each traffic lane as a share of the road's width.
        outlines: the track's own walls, such as a map's, as (n, 2) rings in metres: the outer one, then the infield
            and obstacles. The centre line is led round the obstacles. They hold at true scale only: with another
            `scale` or a `road_width`, as without them, the walls are the road's edges.

    Attributes:
        length: in metres, along the centre line.
        closed, scale: as given or guessed.
        has_own_walls: whether its walls are the given `outlines`.
        notes: a sentence for each guess, with the option that changes it.
    """

    def __init__(
        self,
        points: ArrayLike,
        widths: ArrayLike | None = None,
        *,
        closed: bool | None = None,
        scale: float | None = None,
        road_width: float | None = None,
        default_width: float | None = None,
        car: Car | None = None,
        start: float = 0.0,
        adapt: bool = True,
        name: str = "track",
        lanes: tuple[float, ...] = (),
        outlines: Sequence[ArrayLike] | None = None,
    ) -> None:
        self.name = printable(name)
        self.lanes = tuple(map(float, lanes))
        given, sides = checked_points(points, widths, self.name)
        self._given_points = _read_only(given)
        self._given_sides = None if sides is None else _read_only(sides)
        self.adapt = bool(adapt)
        self.notes: tuple[str, ...] = ()
        self.closed = fitting.looks_closed(given, fitting.usual_width(sides)) if closed is None else bool(closed)
        if self.closed and geometry.repeats_first(given):
            given, sides = given[:-1], None if sides is None else sides[:-1]
        self._point_count = len(given)
        if self.closed and len(given) < 3:
            raise InputError(f"{name}: too few points: a loop needs 3 different ones, and has {len(given)}")
        self._own_rings = () if outlines is None else own_walls.checked_rings(outlines, self.name)
        if self._own_rings and scale is None:
            scale = 1.0
        if scale != 1 or road_width is not None:
            self._own_rings = ()
        self.has_own_walls = bool(self._own_rings)
        size = fitting.CarSize.of(car)
        self.scale = fitting.model_scale(given, sides, self.closed, size) if scale is None else float(scale)
        if scale is None and self.scale != 1:
            self.notes += (ENLARGED.format(self.scale),)
        if default_width is None:
            default_width = fitting.DEFAULT_WIDTH * (size.width if sides is None else 1)
        self._default_width = float(default_width)
        if not (0 <= start < 1 and (self.closed or start == 0)):
            raise InputError(
                f"{name}: the start is a share of a loop, from 0 up to 1; an open road starts at its first point"
            )
        # Guesses are kept as they came out, so a stored track depends on neither a later release nor another car.
        self._given: TrackArguments = {
            "closed": self.closed,
            "scale": self.scale,
            "road_width": None if road_width is None else float(road_width),
            "start": float(start),
            "adapt": self.adapt,
        }
        if default_width != fitting.DEFAULT_WIDTH:
            self._given["default_width"] = self._default_width
        full_size = self._full_size()
        if sides is None and road_width is None and (narrowest := 2 * full_size[1].min()) < default_width:
            self.notes += (
                f"the road narrows to {narrowest:.1f} m where stretches come close; track_width changes that",
            )
        self._check_size(*full_size)
        line = fitting.keep_off_the_edges(*full_size, self.closed)
        self._rows = _read_only(geometry.smooth_line(*line, self.closed))
        self.length = float(geometry.arc_lengths(self._rows, self.closed)[-1])
        if self.has_own_walls:
            self.surface = own_walls.free_space(self._own_rings, self.centerline, self.origin, self.width, self.name)

    def _full_size(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the points and their right and left widths, in metres."""
        points = self._given_points[: self._point_count] * self.scale
        if (road_width := self._given["road_width"]) is not None:
            sides = np.full(points.shape, road_width / 2)
        elif self._given_sides is not None:
            sides = self._given_sides[: self._point_count] * self.scale
        else:
            sides = np.full(points.shape, self._default_width / 2)
            if self.adapt and not self.lanes:
                self._check_size(points, sides)
                points, sides = fitting.kept_apart(points, self._default_width, self.closed)
        if self.has_own_walls:
            self._check_size(points, sides)
            points, sides = own_walls.round_obstacles(points, sides, self.closed, self._own_rings[1:])
        if self._given["start"]:
            points, sides = np.hsplit(geometry.starting_at(np.hstack([points, sides]), self._given["start"]), 2)
        return points, sides

    def _check_size(self, points: np.ndarray, sides: np.ndarray) -> None:
        length = geometry.arc_lengths(points, self.closed)[-1]
        widths = sides.sum(axis=1)
        usual = np.median(widths)
        if not self.scale > 0 or not np.abs(points).max() < _FARTHEST:
            raise InputError(f"{self.name}: scale must be positive, and points within {_FARTHEST:g} m of 0")
        if not _WIDTH_RANGE[0] <= widths.min() <= widths.max() <= _WIDTH_RANGE[1]:
            raise InputError(
                f"{self.name}: the road is {widths.min():.3g} to {widths.max():.3g} m wide; "
                f"the limits are {_WIDTH_RANGE[0]:g} and {_WIDTH_RANGE[1]:g} m"
            )
        longest = min(MAX_LENGTH, _MAX_WIDTHS_LONG * usual)
        if length > longest:
            raise InputError(f"{self.name} is {length / 1000:.0f} km long; the limit is {longest / 1000:g} km")
        if length < (3 if self.closed else 1) * usual:
            raise InputError(f"{self.name} is {length:.3g} m long: too short for a road {usual:.3g} m wide")

    @property
    def centerline(self) -> np.ndarray:
        """The (n, 2) evenly spaced points of the centre line. A loop does not repeat its first."""
        return self._rows[:, :2]

    @property
    def sides(self) -> np.ndarray:
        """The (n, 2) distances from the centre line to the right and left edges."""
        return self._rows[:, 2:]

    @property
    def widths(self) -> np.ndarray:
        """The road's (n,) total widths, in metres."""
        return self.sides.sum(axis=1)

    @cached_property
    def width(self) -> float:
        """The road's median width, in metres."""
        return geometry.median_width(self.sides)

    @property
    def spacing(self) -> float:
        """The distance between points of the centre line, in metres."""
        return self.length / (len(self._rows) - (not self.closed))

    @property
    def run_off(self) -> float:
        """The metres of road beyond each end of an open track. With traffic, the end stays out of sight."""
        return 80.0 if self.lanes else 10.0

    @cached_property
    def headings(self) -> np.ndarray:
        """The centre line's direction at each point, in radians, unwrapped."""
        return _read_only(geometry.headings(self.centerline, self.closed))

    @cached_property
    def curvature(self) -> np.ndarray:
        """The centre line's curvature at each point, in 1/m. It is positive in a left turn."""
        angles, lengths = geometry.turns(self.centerline, self.closed)
        return _read_only(angles / lengths)

    @cached_property
    def surface(self) -> shapely.Polygon:
        """The road as a polygon, with its run-off; or all the free space between the track's own walls."""
        return geometry.road_surface(self._rows, self.headings, self.closed, self.run_off)

    @cached_property
    def outlines(self) -> list[np.ndarray]:
        """The walls as rings, outer one first, with the road on their left and first corners repeated."""
        if self.has_own_walls:
            return [shapely.get_coordinates(ring) for ring in shapely.get_rings(self.surface)]
        from neurocar_env.tracks.walls import simplified  # Numba is slow to import

        # Only drawing needs the surface again, so a pool does not keep it.
        surface = geometry.road_surface(self._rows, self.headings, self.closed, self.run_off)
        edges = [shapely.get_coordinates(ring) for ring in shapely.get_rings(surface)]
        for tolerance in self.width * _WALL_TOLERANCE / _FINER_WALLS:
            rings = [(simplified(edge, tolerance) - self.origin).astype(np.float32) + self.origin for edge in edges]
            # Where stretches nearly touch, coarse walls cross, and a ray could meet one from behind.
            if not self.adapt or shapely.Polygon(rings[0], rings[1:]).is_valid:
                break
        return rings

    @cached_property
    def origin(self) -> np.ndarray:
        """A point amid the track, from which every wall corner is exact in single precision."""
        return np.round((self.centerline.min(axis=0) + self.centerline.max(axis=0)) / 2)

    @cached_property
    def walls(self) -> np.ndarray:
        """The walls as (m, 4) segments: x0, y0, x1, y1."""
        return _read_only(np.vstack([np.hstack([ring[:-1], ring[1:]]) for ring in self.outlines]))

    @property
    def arguments(self) -> TrackArguments:
        """The arguments that build this track again. The widths are None, or have shape (n, 2)."""
        shape: TrackArguments = {"points": self._given_points, "widths": self._given_sides}
        if self.has_own_walls:
            shape["outlines"] = self._own_rings
        return self._given | shape | {"name": self.name, "lanes": self.lanes}

    def replace(self, **changes: Unpack[TrackArguments]) -> "Track":
        """Return a copy of the track with other constructor arguments."""
        track = Track(**(self.arguments | changes))
        track.notes = self.notes
        return track

    def mirrored(self) -> "Track":
        """Return the track's mirror image: y is negated, and left turns become right turns."""
        sides = self._given_sides
        return self.replace(
            points=self._given_points * [1, -1],
            widths=None if sides is None else sides[:, ::-1],
            outlines=[ring * [1, -1] for ring in self._own_rings] or None,
            lanes=tuple(-centre for centre in self.lanes),
            name=f"{self.name} (mirrored)",
        )

    def reversed(self) -> "Track":
        """Return the same road driven the other way. A loop keeps its start line."""
        if self.lanes:
            return self  # a straight road is the same from either end
        order = np.arange(self._point_count)[::-1]
        order = np.roll(order, 1) if self.closed else order
        sides = self._given_sides
        return self.replace(
            points=self._given_points[order],
            widths=None if sides is None else sides[order, ::-1],
            start=-self._given["start"] % 1,
            name=f"{self.name} (reversed)",
        )

    def to_dict(self) -> dict[str, object]:
        """Return plain data that the `track` option accepts in place of this track."""
        numbers = {"points": self._given_points, "widths": self._given_sides, **self._given}
        plain = {key: np.asarray(value).tolist() for key, value in numbers.items()}
        return {**plain, "name": self.name, "lanes": list(self.lanes)} | self._plain_outlines()

    def _plain_outlines(self) -> dict[str, object]:
        """Return the argument `outlines` as plain data, or nothing if the track has no walls of its own."""
        return {"outlines": [ring.tolist() for ring in self._own_rings]} if self.has_own_walls else {}

    def save(self, path: PathLike) -> None:
        """Write a CSV file, in metres, that loads as the same road for any car."""
        write_text(path, saving.stamped_text(*self._full_size(), self.closed, self._plain_outlines() or None))

    def exact_text(self) -> str:
        """Return the text of a CSV file that loads as this very track, and takes options as its source would."""
        details = {key: value for key, value in self._given.items() if key != "closed"}
        ordered = {"scale": None, "road_width": None, "lanes": self.lanes, "name": self.name} | details
        ordered |= self._plain_outlines()
        return saving.stamped_text(self._given_points, self._given_sides, self.closed, ordered)

    @cached_property
    def digest(self) -> bytes:
        """A hash that is equal for equal roads, whatever their names and however they were given."""
        walls = self.walls.tobytes() if self.has_own_walls else b""
        return hashlib.sha256(self._rows.tobytes() + repr((self.closed, self.lanes)).encode() + walls).digest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Track) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __deepcopy__(self, _memo: object) -> "Track":
        return self

    def __repr__(self) -> str:
        return f"<Track {self.name!r}: {self.length:.0f} m, {'closed' if self.closed else 'open'}>"


def content_key(arguments: TrackArguments) -> bytes:
    """Return a hash that is equal for equal arguments of `Track`. It is far cheaper than building one."""
    points, sides = checked_points(arguments["points"], arguments.get("widths"), arguments.get("name", "track"))
    others = sorted(item for item in arguments.items() if item[0] not in ("points", "widths", "outlines"))
    if (outlines := arguments.get("outlines")) is not None:
        rings = own_walls.checked_rings(outlines, arguments.get("name", "track"))
        others.append(("outlines", [hashlib.sha256(ring.tobytes()).digest() for ring in rings]))
    numbers = points if sides is None else np.hstack([points, sides])
    return hashlib.sha256(numbers.tobytes() + repr((numbers.shape, others)).encode()).digest()


def _read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def checked_points(points: ArrayLike, widths: ArrayLike | None, name: str) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the points without immediate repeats, and their right and left widths. Bad ones raise InputError."""
    try:
        line = np.array(points, dtype=float)
        sides = None if widths is None else np.array(widths, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: points and widths must be arrays of numbers ({error})") from None
    if line.ndim != 2 or line.shape[1] != 2:
        raise InputError(f"{name}: points must have shape (n, 2), not {line.shape}")
    if len(line) > MAX_POINTS:
        raise InputError(f"{name} has {len(line):,} points; the limit is {MAX_POINTS:,}")
    if not (usable := (np.abs(line) < MAX_COORDINATE).all(axis=1)).all():
        raise InputError(f"{name}: point {usable.argmin() + 1} is not a finite number, or is far too large")
    if sides is not None:
        if sides.shape not in ((), (len(line),), line.shape):
            raise InputError(f"{name}: widths must be one number, or have shape (n,) or (n, 2), not {sides.shape}")
        sides = sides if sides.ndim == 2 else np.broadcast_to(sides[..., None] / 2, line.shape)
        usable = np.isfinite(sides).all(axis=1) & (sides >= 0).all(axis=1) & (sides > 0).any(axis=1)
        if not usable.all():
            raise InputError(f"{name}: the width at point {np.argmin(usable) + 1} is not a positive number")
    fresh = geometry.is_new(line)
    if fresh.sum() < 2:
        raise InputError(f"{name}: too few points: a track needs 2 different ones, and has {fresh.sum()}")
    return line[fresh], None if sides is None else sides[fresh]
