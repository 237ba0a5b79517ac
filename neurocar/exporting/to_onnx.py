"""Writing a program as an ONNX model."""

from typing import Any, assert_never

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from neurocar.exporting import program as p

_OPSET, _IR_VERSION = 17, 8  # those of ONNX 1.12; a runtime refuses versions that are newer than it is
_ACTION_TYPES = {"box": TensorProto.FLOAT, "discrete": TensorProto.INT64, "binary": TensorProto.INT8}
_OPERATORS = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "maximum": "Max", "minimum": "Min"}
_ACTIVATIONS = {"tanh": "Tanh", "relu": "Relu", "sigmoid": "Sigmoid"}
_USAGE = "Use: the first input, observations, is float32 (batch, inputs). The first output is the actions."
_MEMORY_USAGE = "Leave out the input memory as an episode begins. After that, give it the last output next_memory."


class _Graph:
    """The nodes and constants of a graph that is being built. Methods return the name of what they add."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, values: ArrayLike, dtype: type = np.float32) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def integers(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def node(self, kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"node{len(self.nodes)}"
        # ONNX Runtime 1.20 names the nodes that it fuses after these, and refuses two of one name.
        self.nodes.append(helper.make_node(kind, inputs, [output], name=f"{kind}_{output}", **attributes))
        return output


def onnx_file(program: p.Program, header: list[str]) -> bytes:
    """Return the content of the `.onnx` file. The header is its `doc_string`."""
    graph, layout, memory = _Graph(), program.layout, program.memory
    action_type = _ACTION_TYPES[layout.action]
    inputs = [helper.make_tensor_value_info("observations", TensorProto.FLOAT, ["batch", program.observation.size])]
    outputs = [helper.make_tensor_value_info("actions", action_type, ["batch", *layout.action_shape])]
    names = {program.observation: "observations"}
    if memory.size:
        rows = helper.make_tensor_type_proto(TensorProto.FLOAT, ["batch", memory.size])
        inputs.append(helper.make_value_info("memory", helper.make_optional_type_proto(rows)))
        outputs.append(helper.make_value_info("next_memory", rows))
        names[memory] = _memory_or_zeros(graph, memory.size)
    for result, operation in program.steps:
        names[result] = _nodes(graph, operation, names)
    actions = graph.node("Reshape", names[program.action], graph.integers(-1, *layout.action_shape))
    graph.node("Cast", actions, output="actions", to=action_type)
    if memory.size:
        graph.node("Identity", names[program.next_memory], output="next_memory")
    model = helper.make_model(
        helper.make_graph(graph.nodes, "driver", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="NeuroCar",
        doc_string="\n".join([*header, "", _USAGE, *([_MEMORY_USAGE] if memory.size else [])]),
    )
    return model.SerializeToString()


def _memory_or_zeros(graph: _Graph, size: int) -> str:
    shape = graph.node("Concat", graph.node("Shape", "observations", end=1), graph.integers(size), axis=0)
    branches = {
        name: helper.make_graph(
            [helper.make_node(kind, [source], [f"{name}_memory"])],
            name,
            [],
            [helper.make_tensor_value_info(f"{name}_memory", TensorProto.FLOAT, ["batch", size])],
        )
        for name, kind, source in (("given", "OptionalGetElement", "memory"), ("zero", "ConstantOfShape", shape))
    }
    is_given = graph.node("OptionalHasElement", "memory")
    return graph.node("If", is_given, then_branch=branches["given"], else_branch=branches["zero"])


def _nodes(graph: _Graph, operation: p.Operation, names: dict[p.Vector, str]) -> str:
    match operation:
        case p.Slice(source, start, stop):
            return graph.node("Slice", names[source], *map(graph.integers, (start, stop, 1)))
        case p.Join(sources):
            return graph.node("Concat", *(names[source] for source in sources), axis=1)
        case p.Arithmetic(operator, left, right):
            other = names[right] if isinstance(right, p.Vector) else graph.constant(right)
            return graph.node(_OPERATORS[operator], names[left], other)
        case p.Linear(source, weights, biases):
            return graph.node("Gemm", names[source], graph.constant(weights), graph.constant(biases), transB=1)
        case p.Convolve(source, shape, kernels, biases, stride):
            # ONNX has the channels before the rows and columns.
            pictures = graph.node("Reshape", names[source], graph.integers(-1, *shape))
            pictures = graph.node("Transpose", pictures, perm=[0, 3, 1, 2])
            numbers = graph.constant(kernels.transpose(3, 2, 0, 1)), graph.constant(biases)
            pictures = graph.node("Conv", pictures, *numbers, strides=[stride, stride])
            return graph.node("Flatten", graph.node("Transpose", pictures, perm=[0, 2, 3, 1]))
        case p.Activate(function, source):
            if function in _ACTIVATIONS:
                return graph.node(_ACTIVATIONS[function], names[source])
            return graph.node("Cast", graph.node("Greater", names[source], graph.constant(0)), to=TensorProto.FLOAT)
        case p.ArgMax(source):
            return graph.node("Cast", graph.node("ArgMax", names[source], axis=1), to=TensorProto.FLOAT)
    assert_never(operation)
