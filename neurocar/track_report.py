"""`neurocar.describe_track`: the facts of a track, its picture, and its saved form."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import neurocar_env
from neurocar.experiments import DEFAULT_ID, EnvChoice, driving_core
from neurocar_base.errors import InputError
from neurocar_base.files import PathLike, replacing, writing
from neurocar_base.protocols import Options
from neurocar_env import Config, Track
from neurocar_env.tracks.pool import read_as_configured
from neurocar_env.tracks.saving import is_stamped
from trainers import EnvDescription

_STRAIGHT = 1e-5  # 1/m: a bend with a radius above 100 km counts as none
_PICTURE_DPI = 130
_STAMP_BYTES = 1000  # a saved track has its stamp within its first lines


@dataclass(frozen=True)
class TrackReport:
    """The facts of a track.

    Attributes:
        track: the road, under the options.
        kind: the kind of file that it was read as.
        notes: what was chosen or left out, each with the option that changes it.
        tightest_radius: in metres, along the centre line; None if it is straight.
        reference_lap_time: in seconds.
    """

    track: Track
    kind: str
    notes: tuple[str, ...]
    tightest_radius: float | None
    reference_lap_time: float


def describe_track(
    track: PathLike,
    *,
    other_edge: PathLike | None = None,
    settings: Options | None = None,
    output: PathLike | None = None,
    save: PathLike | None = None,
) -> TrackReport:
    """Say what road a name or a file gives.

    Args:
        track: a built-in track, an id, or a file of any kind in docs/tracks.md.
        other_edge: a second file. The road then lies between the two files' lines.
        settings: the environment's options, such as `{"env.track_width": 12}`.
        output: draw the road over its source, with the reference line, as .png, .svg or .pdf.
        save: write the road as NeuroCar's own CSV file.
    """
    name = neurocar_env.IDS.get(str(track), track)
    env = EnvChoice(settings=settings).applied_to(EnvDescription(DEFAULT_ID, {"pool_size": 1}))
    reading = None
    if other_edge is not None or not neurocar_env.is_built_in(name):
        reading = read_as_configured(name, Config.parse(env.options), other_edge)
        _check_outputs([Path(file).expanduser() for file in (name, other_edge) if file], output, save)
    else:
        _check_outputs([], output, save)
    with env.changed({"track": reading.track if reading else name}).single() as built:
        core = driving_core(built)
    assert core is not None
    road = core.track
    lap = neurocar_env.reference_lap(road, core.config.car)
    if output:
        from neurocar.media.track_plot import track_figure  # Matplotlib is slow to import

        title = f"{road.name}: {road.length:,.0f} m, reference lap {lap.seconds:.1f} s"
        source = reading.source if reading and not core.config.mirror else None
        with replacing(output) as draft:
            track_figure(road, lap.line, lap.speeds, title, source).savefig(draft, dpi=_PICTURE_DPI)
    if save:
        road.save(save)
    bend = float(np.abs(road.curvature).max())
    return TrackReport(
        track=road,
        kind=reading.source.kind if reading else "a built-in track",
        notes=reading.track.notes if reading else (),
        tightest_radius=1 / bend if bend > _STRAIGHT else None,
        reference_lap_time=lap.seconds,
    )


def _check_outputs(sources: list[Path], output: PathLike | None, save: PathLike | None) -> None:
    """Refuse to write over a file that the road is read from, or over a table that NeuroCar did not save."""
    if output and (picture := Path(output)).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"cannot write {output}: a picture is a .png, .svg or .pdf file")
    if output and picture.is_file() and any(_is_part_of(picture, source) for source in sources):
        raise InputError(f"cannot write {output}: the track is read from it")
    if save and (table := Path(save)).suffix.lower() != ".csv":
        raise InputError(f"cannot save a track as {save}: name a .csv file")
    if save and table.exists():
        with writing(table), table.open("rb") as file:
            if not is_stamped(file.read(_STAMP_BYTES)):
                raise InputError(f"{save} exists, and NeuroCar did not save it; choose another name")


def _is_part_of(picture: Path, source: Path) -> bool:
    is_map = source.suffix.lower() in (".yaml", ".yml")
    return picture.samefile(source) or (is_map and picture.name.encode(errors="replace") in source.read_bytes())
