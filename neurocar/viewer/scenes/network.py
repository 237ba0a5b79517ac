"""Looking inside a champion's network."""

import numpy as np

from neurocar.viewer.frames import Network, Wiring
from trainers import Champion, Labels


class NetworkProbe:
    """Lays a network out once, and then says what it makes of any observation."""

    def __init__(self, champion: Champion, labels: Labels) -> None:
        self._champion = champion
        self._wiring = _wiring_of(champion, labels)

    def look(self, observation: np.ndarray, title: str, memory: np.ndarray | None = None) -> Network:
        """The value of each node, and the controls that result. The champion's own memory stays as it is."""
        action, values = self._champion.peek(observation, memory)
        action, values = np.ravel(action), values[: len(self._wiring.places)]
        layout = self._champion.layout
        if layout.action == "discrete":
            controls = np.arange(len(layout.outputs)) + layout.low[0] == action
        elif layout.action == "binary":
            controls = action > 0
        else:
            controls = action
        return Network(title, self._wiring, values, controls, are_buttons=layout.action != "box")


def _wiring_of(champion: Champion, labels: Labels) -> Wiring:
    graph = champion.graph()
    input_labels = *labels.observations, *(f"memory {number + 1}" for number in range(champion.layout.memory))
    inputs = len(input_labels)
    neurons = len(graph.biases)
    outputs = len(labels.actions)

    # A neuron's column is one past its deepest source's; the outputs share the last.
    columns = np.zeros(inputs + neurons, int)
    first_edges = np.searchsorted(graph.targets, np.arange(neurons + 1))
    for neuron in range(neurons):
        sources = graph.sources[first_edges[neuron] : first_edges[neuron + 1]]
        columns[inputs + neuron] = 1 + columns[sources].max(initial=0)
    columns[-outputs:] = columns[:-outputs].max() + 1

    column_sizes = np.bincount(columns)[columns]
    rows = np.empty(len(columns))
    for column in range(columns.max() + 1):
        rows[columns == column] = np.arange((columns == column).sum())
    return Wiring(
        places=np.column_stack([columns / columns.max(), (rows + 0.5) / column_sizes]),
        column_sizes=column_sizes,
        sources=graph.sources,
        targets=inputs + graph.targets,
        weights=graph.weights,
        input_labels=input_labels,
        output_labels=tuple(labels.actions),
    )
