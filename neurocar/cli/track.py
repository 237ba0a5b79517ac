"""What `neurocar track` prints."""

from pathlib import Path

import numpy as np

import neurocar
import neurocar_env
from neurocar.cli.output import command_name, console, quoted, say
from neurocar.cli.train import report_training
from neurocar.experiments import DEFAULT_ID, EnvChoice, driving_core
from neurocar_base.errors import InputError
from neurocar_base.files import replacing
from neurocar_base.protocols import Options
from neurocar_base.text import printable
from trainers import EnvDescription


def edit_track(path: Path) -> None:
    """Open the editor, and then do what the user asked for there."""
    drawing = neurocar.draw_track(path)
    if drawing.wants_training:
        report_training(lambda progress: neurocar.watch(track=path, on_start=progress.announce), as_json=False)
    elif drawing.saved:
        say("Saved. To train on it:")
        say(f"  {command_name()} watch --track {quoted(path)}")


def describe_track(name: str | None, settings: Options, output: Path | None) -> None:
    """Print a track's facts, and draw it if asked to. Without a name, list the built-in ones."""
    if name is None:
        if output:
            raise InputError("name the track to draw, such as: neurocar track circuit -o circuit.png")
        for env_id, track_name in neurocar_env.IDS.items():
            length = (
                "generated: random:0, random:1, ..."
                if track_name == "random"
                else f"{neurocar_env.load_track(track_name).length:,.0f} m"
            )
            console.print(f"{track_name:<9} {env_id:<21} {length}")
        console.print("Any CSV, GeoJSON or .npy centre line works too.")
        return
    if output and output.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"cannot write {output}: a picture is a .png, .svg or .pdf file")
    choice = EnvChoice(track=neurocar_env.IDS.get(name, name), settings=settings)
    with choice.applied_to(EnvDescription(DEFAULT_ID, {"pool_size": 1})).single() as env:
        core = driving_core(env)
    assert core is not None
    track, car = core.track, core.config.car
    lap, bend = neurocar_env.reference_lap(track, car), np.abs(track.curvature).max()
    facts = {
        "length": f"{track.length:,.0f} m, {'closed' if track.closed else 'open'}",
        "width": f"{track.widths.min():.1f} to {track.widths.max():.1f} m",
        "tightest corner": f"{1 / bend:.1f} m radius" if bend > 1e-5 else "none",
        "scale": f"{track.scale:g}"
        + (" (enlarged from model scale)" if track.scale != 1 and core.config.track_scale is None else ""),
        "reference lap": f"{lap.seconds:.2f} s",
    }
    console.print(printable(track.name), style="bold")
    for label, value in facts.items():
        console.print(f"  {label:<16} {value}")
    if output:
        from neurocar.media.track_plot import track_figure

        with replacing(output) as draft:
            track_figure(
                track, lap.line, lap.speeds, f"{track.name}: {track.length:,.0f} m, reference lap {lap.seconds:.1f} s"
            ).savefig(draft, dpi=130)
        console.print(printable(f"Wrote {output}"))
