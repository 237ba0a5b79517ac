"""The options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_PRESETS = (
    "figure8, checkpoints, highway, mirror, racer, generalist, overtaker, rival, evolved-rival, f1tenth, "
    "or a TOML file."
)

Env = Annotated[str | None, Option(metavar="ID", help="A Gymnasium id. module:ID imports the module first.")]
Preset = Annotated[str | None, Option(metavar="NAME|FILE", help=_PRESETS)]
Algo = Annotated[str | None, Option(metavar="NAME", help="ga, es, cma, neat, ppo, sac, dqn, or module:Class.")]
Track = Annotated[str | None, Option(metavar="NAME|FILE", help="A built-in track, or a table, log, map or drawing.")]
Wrapper = Annotated[
    list[str] | None,
    Option(metavar="module:Name", help="A Gymnasium wrapper, such as a reward of your own. Repeatable."),
]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Any key of config.toml, such as env.laps=2. Repeatable."),
]
Seed = Annotated[int | None, Option(help="The same seed gives the same run.")]
Threads = Annotated[int | None, Option(help="At most this many threads.")]
Population = Annotated[int | None, Option(help="Cars in a generation.")]
Generations = Annotated[int | None, Option(help="Stop after this many in total.")]
MaxSteps = Annotated[int | None, Option(help="Stop after this many steps of running episodes.")]
MaxSeconds = Annotated[float | None, Option(help="Stop after this much training time.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="The folder to write. [default: a new one under runs/]")]
Resume = Annotated[Path | None, Option(metavar="DIR", help="Carry on the run in this folder.")]
StartFrom = Annotated[str | None, Option(metavar="RUN", help="Breed the first generation from this champion.")]
Against = Annotated[
    list[str] | None, Option(metavar="DRIVER", help="Race this frozen driver, with its own sensors. Repeatable.")
]
Workers = Annotated[int | None, Option(help="Share the work between this many Ray workers.")]
RayAddress = Annotated[str | None, Option(metavar="ADDRESS", help="Join this Ray cluster.")]
TrustedAlgo = Annotated[str | None, Option(metavar="module:Class", help="Trust the optimiser of the run.")]
Title = Annotated[str | None, Option(metavar="TEXT", help="Shown at the top.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object on stdout, and all else on stderr.")]

_DRIVER = "A run folder, a champion file, a shipped name such as racer, rule-based, or module:name of a policy."
Driver = Annotated[str, Argument(help=_DRIVER)]
OptionalDriver = Annotated[str | None, Argument(help=_DRIVER)]
Drivers = Annotated[list[str], Argument(help=_DRIVER)]
OptionalDrivers = Annotated[list[str] | None, Argument(help=_DRIVER)]
