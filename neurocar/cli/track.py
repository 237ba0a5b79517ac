"""What `neurocar track` prints."""

from pathlib import Path

import neurocar
import neurocar_env
from neurocar.cli.output import command_name, quoted, say
from neurocar_base.protocols import Options


def edit_track(path: Path, start: str | None, other_edge: Path | None, settings: Options) -> None:
    """Open the editor, and then do what the user asked for there."""
    from neurocar.cli.train import report_training

    track = neurocar.describe_track(start, other_edge=other_edge, settings=settings).track if start else None
    drawing = neurocar.draw_track(path, track=track)
    if drawing.wants_training:
        report_training(lambda progress: neurocar.watch(track=path, on_start=progress.announce), as_json=False)
    elif drawing.saved:
        say("Saved. To train on it:")
        say(f"  {command_name()} watch --track {quoted(path)}")


def list_tracks() -> None:
    """Print the built-in tracks and their ids."""
    for env_id, name in neurocar_env.IDS.items():
        is_pool = name == "random"
        length = "generated: random:0, random:1, ..." if is_pool else f"{neurocar_env.load_track(name).length:,.0f} m"
        say(f"{name:<9} {env_id:<21} {length}")
    say(f"{'varied':<9} {'':<21} generated, from models to long circuits: varied:0, ...")
    say("Files work too: tables, cones, GPS logs, GeoJSON, KML, SVG, ROS maps and painted pictures.")


def print_track(name: str, other_edge: Path | None, settings: Options, output: Path | None, save: Path | None) -> None:
    """Print a track's facts, and what was chosen for it."""
    report = neurocar.describe_track(name, other_edge=other_edge, settings=settings, output=output, save=save)
    track = report.track
    facts = {
        "read as": report.kind,
        "length": f"{track.length:,.0f} m, {'closed' if track.closed else 'open'}",
        "width": f"{track.widths.min():.1f} to {track.widths.max():.1f} m",
        "tightest corner": f"{report.tightest_radius:.1f} m radius" if report.tightest_radius else "none",
        "scale": f"{track.scale:g}",
        "reference lap": f"{report.reference_lap_time:.2f} s",
    }
    say(track.name, "bold")
    for label, value in [*facts.items(), *(("note", note) for note in report.notes)]:
        say(f"  {label:<16} {value}")
    if report.notes:
        say("An option is set like this: --set env.track_scale=5")
    for file in filter(None, (output, save)):
        say(f"Wrote {file}")
