"""Writing a program as one Python file that needs NumPy alone."""

import textwrap
from typing import assert_never

import numpy as np

from neurocar.exporting import program as p
from neurocar.exporting.real_car import Constant, Drive
from neurocar.exporting.templates import template

_WIDTH = 116  # characters
_ACTION_TYPES = {"box": "float32", "discrete": "int64", "binary": "int8"}
_SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
_ACTIVATIONS = {
    "tanh": "np.tanh({})",
    "relu": "np.maximum({}, 0)",
    "sigmoid": "0.5 + 0.5 * np.tanh(0.5 * {})",
    "threshold": "1.0 * ({} > 0)",
}
_USAGE = ["driver = Driver()", "driver.reset()  # before each episode", "action = driver(observation)"]
_DRIVE_USAGE = [
    "Or, steps_per_second times a second, with a ROS LaserScan and the speed in m/s:",
    "  steering_in_rad, target_speed = driver.drive(scan.ranges, scan.angle_min, scan.angle_increment, speed)",
]


def python_file(program: p.Program, header: list[str], drive: Drive | None) -> bytes:
    """Return the content of the `.py` file. Its `Driver` has a `drive` method if `drive` is given."""
    layout, arrays = program.layout, list[str]()
    body = [f"    {result.name} = {_expression(operation, arrays)}" for result, operation in program.steps]
    comments = [*header, "", "Use:", *(f"  {line}" for line in _USAGE), *(_DRIVE_USAGE if drive else ())]
    lines = [
        *(f"# {line}".rstrip() for line in comments),
        "",
        "import numpy as np",
        "",
        f"INPUTS = {program.observation.size}",
        f"PICTURE = {layout.picture}  # the shape of the first inputs, if they are a picture",
        f"MEMORY = {program.memory.size}",
        f"ACTION_SHAPE = {layout.action_shape}",
        f"ACTION_TYPE = np.{_ACTION_TYPES[layout.action]}",
        *([f"SENSORS = {drive.sensors}", *map(_definition, drive.constants)] if drive else ()),
        "\n",
        template("driver.py") + (template("drive.py") if drive else ""),
        "",
        "def _network(observation, memory):",
        '    """Return the actions and the next memory. Each has a row for each row of the arguments."""',
        *body,
        f"    return {program.action.name}, {program.next_memory.name}",
        "\n",
        *arrays,
        "",
    ]
    return "\n".join(lines).encode("ascii")


def _definition(constant: Constant) -> str:
    if not isinstance(constant.value, list):
        return f"{constant.name} = {constant.value!r}  # {constant.comment}"
    numbers = textwrap.fill(repr(constant.value), _WIDTH, initial_indent="    ", subsequent_indent="     ")
    return f"{constant.name} = np.array(  # {constant.comment}\n{numbers}\n)"


def _array(values: np.ndarray, arrays: list[str]) -> str:
    """Add an array's definition to `arrays`, and return its name. As text, a million weights load in a moment."""
    name, numbers, a_line = f"_ARRAY_{len(arrays) + 1}", p.decimals(values), 8
    rows = "\n".join(" ".join(numbers[start : start + a_line]) for start in range(0, len(numbers), a_line))
    arrays.append(f'{name} = _numbers({values.shape}, """\n{rows}\n""")')
    return name


def _expression(operation: p.Operation, arrays: list[str]) -> str:
    match operation:
        case p.Slice(source, start, stop):
            return f"{source.name}[:, {start}:{stop}]"
        case p.Join(sources):
            return f"np.hstack([{', '.join(source.name for source in sources)}])"
        case p.Arithmetic(operator, left, right):
            if isinstance(right, p.Vector):
                other = right.name
            else:
                other = _array(right, arrays) if right.size > 1 else repr(right.item())
            if operator in _SIGNS:
                return f"{left.name} {_SIGNS[operator]} {other}"
            return f"np.{operator}({left.name}, {other})"
        case p.Linear(source, weights, biases):
            return f"{source.name} @ {_array(weights, arrays)}.T + {_array(biases, arrays)}"
        case p.Convolve(source, shape, kernels, biases, stride):
            return f"_convolve({source.name}, {shape}, {_array(kernels, arrays)}, {_array(biases, arrays)}, {stride})"
        case p.Activate(function, source):
            return _ACTIVATIONS[function].format(source.name)
        case p.ArgMax(source):
            return f"{source.name}.argmax(axis=1)[:, None]"
    assert_never(operation)
