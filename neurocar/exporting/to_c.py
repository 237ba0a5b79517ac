"""Writing a program as one C99 file that includes no header and calls no library."""

import textwrap
from typing import assert_never

import numpy as np

from neurocar.exporting import program as p
from neurocar.exporting.real_car import Constant, Drive
from neurocar.exporting.templates import template

_WIDTH = 116  # characters
_NUMBERS_A_LINE = 7
_ARITHMETIC = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "maximum": "{0} > {1} ? {0} : {1}",
    "minimum": "{0} < {1} ? {0} : {1}",
}
_ACTIVATIONS = {
    "tanh": "(float)nc_tanh({0})",
    "relu": "{0} > 0 ? {0} : 0.0f",
    "sigmoid": "(float)(0.5 + 0.5 * nc_tanh(0.5 * {0}))",
    "threshold": "{0} > 0 ? 1.0f : 0.0f",
}
_HELPERS = ("tanh", "linear", "convolve", "argmax")  # each is included only if it is called, or compilers would warn
_EACH_RAY = "for (i = 0; i < NC_RAYS; i++) *next++ = "
_SENSORS = {
    "distance": [_EACH_RAY + "(float)shares[i];"],
    "proximity": [_EACH_RAY + "(float)(1 - shares[i]);"],
    "hit": [_EACH_RAY + "shares[i] < 1 ? 1.0f : -1.0f;"],
    "speed": ["*next++ = (float)(nc_abs(driver->speed) / NC_TOP_SPEED);"],
    "commands": [
        f"*next++ = (float)driver->{name};" for name in ("steering", "pedal", "expected_steering", "mean_steering")
    ],
}
_USAGE = """
Use: compile this file with your program, and declare its names where you call them:
  #define NEUROCAR_DECLARATIONS_ONLY
  #include "THIS_FILE.c"
Without that #define, the #include brings the code too. Then:
  static neurocar_driver driver;
  neurocar_reset(&driver);                     // before each episode
  neurocar_act(&driver, observation, action);  // float[NEUROCAR_INPUTS] and float[NEUROCAR_OUTPUTS]"""


def c_file(program: p.Program, header: list[str], drive: Drive | None) -> bytes:
    """Return the content of the `.c` file. It has `neurocar_drive` if `drive` is given."""
    arrays, body, used = list[str](), list[str](), 0
    for result, operation in program.steps:
        body += [f"float *const {result.name} = driver->work + {used};", *_statements(result, operation, arrays)]
        used += result.size
    body.append(_each(program.action, "action", f"{program.action.name}[i]"))
    if program.memory.size:
        body = ["float *const memory = driver->memory;", *body]
        body.append(_each(program.memory, "memory", f"{program.next_memory.name}[i]"))
    code = _indented(body)
    sizes = {"INPUTS": program.observation.size, "OUTPUTS": program.action.size, "MEMORY": program.memory.size}
    sizes |= {"WORK": used, "HAS_DRIVE": int(drive is not None)}
    # In a comment that starts with //, only the end of the line means anything, and `header` has no harmful one.
    lines = [
        *(f"// {line}".rstrip() for line in [*header, *_USAGE.splitlines()]),
        "",
        "#ifndef NEUROCAR_DRIVER_DECLARED",
        "#define NEUROCAR_DRIVER_DECLARED",
        *(f"#define NEUROCAR_{name} {size}" for name, size in sizes.items()),
        template("declarations.c").replace("@DRIVE@\n", template("drive_declaration.c") if drive else ""),
        "#ifndef NEUROCAR_DECLARATIONS_ONLY\n",
        *arrays,
        *(template(f"{name}.c") for name in _HELPERS if f"nc_{name}(" in code),
        template("driver.c").replace("@NETWORK@", code),
        *(_drive_lines(program, drive) if drive else ()),
        "#endif\n",
    ]
    return "\n".join(lines).encode("ascii")


def _drive_lines(program: p.Program, drive: Drive) -> list[str]:
    sensors = _indented([line for name in drive.sensors for line in _SENSORS[name]])
    return [
        *map(_definition, drive.constants),
        "#define NC_RAYS ((int)(sizeof NC_RAY_ANGLES / sizeof *NC_RAY_ANGLES))",
        f"#define NC_ACTION_IS_CHOICE {int(program.layout.action == 'discrete')}\n",
        template("drive.c").replace("@SENSORS@", sensors),
    ]


def _indented(lines: list[str]) -> str:
    return textwrap.indent("\n".join(lines), "    ")


def _definition(constant: Constant) -> str:
    if not isinstance(constant.value, list):
        return f"#define NC_{constant.name} {constant.value!r}  // {constant.comment}"
    numbers = _indented(textwrap.wrap(", ".join(map(repr, constant.value)), _WIDTH))
    return f"static const double NC_{constant.name}[] = {{  // {constant.comment}\n{numbers}\n}};"


def _array(values: np.ndarray, arrays: list[str]) -> str:
    """Add an array's definition to `arrays`, and return its name."""
    name, numbers = f"nc_array_{len(arrays) + 1}", p.decimals(values)
    starts = range(0, len(numbers), _NUMBERS_A_LINE)
    rows = _indented(["f, ".join(numbers[start : start + _NUMBERS_A_LINE]) + "f," for start in starts])
    arrays.append(f"static const float {name}[{len(numbers)}] = {{\n{rows}\n}};\n")
    return name


def _each(vector: p.Vector, target: str, value: str, start: int = 0) -> str:
    return f"for (long i = 0; i < {vector.size}; i++) {target}[{f'{start} + i' if start else 'i'}] = {value};"


def _statements(result: p.Vector, operation: p.Operation, arrays: list[str]) -> list[str]:
    name = result.name
    match operation:
        case p.Slice(source, start, _):
            return [_each(result, name, f"{source.name}[{start} + i]")]
        case p.Join(sources):
            starts = np.cumsum([0, *(source.size for source in sources[:-1])]).tolist()
            return [_each(part, name, f"{part.name}[i]", start) for part, start in zip(sources, starts, strict=True)]
        case p.Arithmetic(operator, left, right):
            if isinstance(right, p.Vector):
                other = f"{right.name}[i]"
            else:
                other = f"{_array(right, arrays)}[i]" if right.size > 1 else f"{p.decimals(right)[0]}f"
            return [_each(result, name, _ARITHMETIC[operator].format(f"{left.name}[i]", other))]
        case p.Linear(source, weights, biases):
            numbers = f"{_array(weights, arrays)}, {_array(biases, arrays)}"
            return [f"nc_linear({name}, {result.size}, {source.name}, {source.size}, {numbers});"]
        case p.Convolve(source, shape, kernels, biases, stride):
            numbers = f"{_array(kernels, arrays)}, {_array(biases, arrays)}"
            sizes = ", ".join(map(str, (*shape, *kernels.shape[:2], len(biases), stride)))
            return [f"nc_convolve({name}, {source.name}, {numbers}, {sizes});"]
        case p.Activate(function, source):
            return [_each(result, name, _ACTIVATIONS[function].format(f"{source.name}[i]"))]
        case p.ArgMax(source):
            return [f"{name}[0] = (float)nc_argmax({source.name}, {source.size});"]
    assert_never(operation)
