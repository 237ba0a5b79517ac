"""What the user can do on a page. Each control is both a button and a key."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import pygame

from neurocar.viewer import theme
from neurocar_env import draw_plate, draw_text

_HELP_WIDTH = 740
_HELP_LINE = 19


@dataclass(frozen=True)
class Control:
    """`keys` are pygame's key names, with "shift+" in front if needed; the first is the one shown."""

    label: str
    keys: tuple[str, ...]
    help: str
    act: Callable[[], object]
    enabled: bool = True


@dataclass(frozen=True)
class Readout:
    """A value between the two controls that lower and raise it."""

    name: str
    value: Callable[[], str]
    lower: Control
    higher: Control


Item: TypeAlias = Control | Readout


def stepper(
    name: str,
    value: Callable[[], str],
    change: Callable[[int], object],
    *,
    lower: tuple[str, ...],
    higher: tuple[str, ...],
    help: str,
    enabled: bool = True,
) -> Readout:
    """A readout whose `lower` and `higher` keys call `change` with -1 and 1."""
    return Readout(
        name,
        value,
        Control("\N{MINUS SIGN}", lower, help, lambda: change(-1), enabled),
        Control("+", higher, help, lambda: change(1), enabled),
    )


def draw_help(surface: pygame.Surface, items: Sequence[Item], explanation: Sequence[str]) -> None:
    """The keys in two columns, and then the explanation."""
    rows = (len(items) + 1) // 2
    area = pygame.Rect(0, 0, _HELP_WIDTH, _HELP_LINE * (rows + len(explanation)) + 44)
    area.center = surface.get_rect().center
    draw_plate(surface, area, 246)
    for index, item in enumerate(items):
        controls = [item] if isinstance(item, Control) else [item.lower, item.higher]
        keys = "  ".join(control.keys[0].replace("escape", "esc").title() for control in controls)
        x = area.x + 112 + 350 * (index // rows)
        y = area.y + 14 + _HELP_LINE * (index % rows)
        draw_text(surface, keys, 13, theme.POSITIVE, bold=True, topright=(x, y))
        draw_text(surface, controls[0].help, 13, topleft=(x + 12, y))
    for index, line in enumerate(explanation):
        draw_text(surface, line, 13, theme.MUTED, topleft=(area.x + 22, area.y + 28 + _HELP_LINE * (rows + index)))
