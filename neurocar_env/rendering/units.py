"""Quantities as text, for every kind of picture. This module needs no pygame."""

from neurocar_env.car import Car


def metres_text(metres: float, car: Car) -> str:
    """Return a distance in whole metres, or for a model car in tenths. One behind the start line reads as 0."""
    return f"{max(metres, 0):.{0 if car.scale == 1 else 1}f} m"
