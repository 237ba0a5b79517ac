"""`neurocar.export`."""

from dataclasses import dataclass
from pathlib import Path

from neurocar.drivers import DriverLike, identified
from neurocar.exporting.header import header_lines, wrapped
from neurocar.exporting.lowering import lowered
from neurocar.exporting.real_car import config_of, drive_for, why_no_drive
from neurocar.exporting.to_c import c_file
from neurocar.exporting.to_onnx import onnx_file
from neurocar.exporting.to_python import python_file
from neurocar_base.errors import InputError
from neurocar_base.files import PathLike, replacing
from neurocar_env.sim.car.controls import action_space
from neurocar_env.sim.sensing.observation import describe

_SOURCE_WRITERS = {".c": c_file, ".py": python_file}


@dataclass(frozen=True)
class Export:
    """What `export` wrote.

    Attributes:
        path: the file.
        inputs: the number of values in a flat observation.
        outputs: the number of values in an action.
        memory: the number of values that the network keeps from one action to the next.
        has_drive: whether the file can drive from a real car's scan and speed.
        why_no_drive: the reason if it cannot, and otherwise None.
    """

    path: Path
    inputs: int
    outputs: int
    memory: int
    has_drive: bool
    why_no_drive: str | None


def export(driver: DriverLike, output: PathLike) -> Export:
    """Write a trained network as one file that runs without NeuroCar; see docs/export.md.

    The file holds the normaliser, any memory and the scaling of the actions. Its header gives their units.

    Args:
        driver: a run folder, a champion file, a shipped name, or what `train` or `load_driver` returned.
        output: the file to write: `.onnx`, `.c`, or `.py`, which needs NumPy alone.
    """
    path = Path(output).expanduser()
    suffix = path.suffix.lower()
    if suffix not in (".onnx", *_SOURCE_WRITERS):
        raise InputError(f"cannot export to {output}: its name should end in .onnx, .c or .py")
    found = identified(driver)
    if (champion := found.champion) is None:
        raise InputError(f"the driver {found.name} is Python code, and only a trained network can be exported")
    program, config = lowered(champion.network), config_of(found.env)
    reason, drive = why_no_drive(found.env, config), None
    if config and not reason:
        champion.layout.check_fits(describe(config)[1], action_space(config.actions))
        if suffix == ".onnx":
            reason = "an .onnx file holds the network alone; export to .py or .c for that"
        else:
            drive = drive_for(config)
    header = header_lines(found, champion.about, program, config)
    if reason:
        header += ["", *wrapped(f"There is no drive() for a real car's scan: {reason}.")]
    content = onnx_file(program, header) if suffix == ".onnx" else _SOURCE_WRITERS[suffix](program, header, drive)
    with replacing(path) as draft:
        draft.write_bytes(content)
    return Export(path, program.observation.size, program.action.size, program.memory.size, not reason, reason)
