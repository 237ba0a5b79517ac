"""Looking at a scene at even intervals, when how long it lasts is not known beforehand."""

from collections.abc import Callable
from typing import TypeVar

from neurocar.scenes.scene import Scene

Sample = TypeVar("Sample")


def sampled(
    scene: Scene, look: Callable[[], Sample], steps: int, most: int, stops_early: Callable[[], bool] = lambda: False
) -> tuple[list[Sample], int]:
    """Play the scene, and `look` every so many steps. Gives the samples, and the steps between them.

    Whenever there are more than `most`, every other one is dropped and the interval doubles.
    """
    samples = [look()]
    while not (scene.over or stops_early()):
        scene.advance(steps)
        samples.append(look())
        if len(samples) > most and len(samples) % 2:
            samples, steps = samples[::2], 2 * steps
    return samples, steps
