"""Print NeuroCar's speed, as ratios to peers timed in the same run. Keep the machine otherwise idle."""

import argparse
from pathlib import Path

from commands import commands, viewer
from growth import growth
from learning import first_lap, first_lap_widely, own_policy, ray, throughput
from peers import peers
from stepping import adapter, lidar, loading, options, racing, sizes, worlds

SECTIONS = {
    part.__name__: part
    for part in (
        sizes,
        worlds,
        options,
        racing,
        lidar,
        loading,
        growth,
        adapter,
        throughput,
        own_policy,
        first_lap,
        first_lap_widely,
        ray,
        commands,
        viewer,
        peers,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--track", action="append", default=[], type=Path, help="a track file to time as well")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown section {unknown.pop()!r}")
    print("| what | measured | ratio |\n|---|---|---|")
    for name in arguments.sections or SECTIONS:
        SECTIONS[name](arguments.track)
