"""`neurocar track`."""

from pathlib import Path

import numpy as np

import neurocar_env
from neurocar.drivers import env_changes
from neurocar.output import console, printable
from neurocar.request import Request
from neurocar.worlds import World
from neurocar_base.errors import InputError
from neurocar_base.files import replacing


def describe_track(name: str | None, request: Request, output: Path | None) -> None:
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
    options = {"pool_size": 1, **env_changes(request), "track": neurocar_env.IDS.get(name, name)}
    with World.of(options).make() as env:
        track, car = env.unwrapped.track, env.unwrapped.config.car
    lap, bend = neurocar_env.reference_lap(track, car), np.abs(track.curvature).max()
    facts = {
        "length": f"{track.length:,.0f} m, {'closed' if track.closed else 'open'}",
        "width": f"{track.widths.min():.1f} to {track.widths.max():.1f} m",
        "tightest corner": f"{1 / bend:.1f} m radius" if bend > 1e-5 else "none",
        "scale": f"{track.scale:g}"
        + (" (enlarged from model scale)" if track.scale != 1 and "track_scale" not in options else ""),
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
