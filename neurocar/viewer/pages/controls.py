"""What the user can do on a page. Each control is both a button and a key."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import pygame

from neurocar.viewer import theme
from neurocar.viewer.painting.pen import Pen
from neurocar_env import draw_plate

_HELP_WIDTH = 1040
_HELP_COLUMNS = 3
_HELP_LINE = 19
_HELP_LETTERS = 145  # in a line of the explanation


@dataclass(frozen=True)
class Control:
    """One action of a page, with its button, its keys and its line in the help.

    Attributes:
        keys: pygame's key names, with "shift+" in front if needed. The help shows the first.
        state: what its button says now, and whether it is lit. `label` is the longest that it says.
        group: the name of its group in the button bar.
    """

    label: str
    keys: tuple[str, ...]
    help: str
    act: Callable[[], object]
    enabled: bool = True
    state: Callable[[], tuple[str, bool]] | None = None
    group: str = ""


@dataclass(frozen=True)
class Readout:
    """A value between the two controls that lower and raise it. `width` is the room for the value."""

    name: str
    value: Callable[[], str]
    lower: Control
    higher: Control
    width: int
    group: str = ""


Item: TypeAlias = Control | Readout


def grouped(name: str, *items: Item) -> list[Item]:
    """Return these items as one named group of the button bar."""
    return [replace(item, group=name) for item in items]


def switch(
    label: str, keys: tuple[str, ...], help: str, act: Callable[[], object], is_on: Callable[[], bool]
) -> Control:
    """Return a control whose button is lit while `is_on()` is true."""
    return Control(label, keys, help, act, state=lambda: (label, is_on()))


def toggle(label: str, keys: tuple[str, ...], help: str, owner: object, flag: str) -> Control:
    """Return a switch that flips the boolean attribute `flag` of `owner`."""
    is_on = functools.partial(getattr, owner, flag)
    return switch(label, keys, help, lambda: setattr(owner, flag, not is_on()), is_on)


def stepper(
    name: str,
    value: Callable[[], str],
    change: Callable[[int], object],
    *,
    lower: tuple[str, ...],
    higher: tuple[str, ...],
    help: str,
    enabled: bool = True,
    width: int = 36,
) -> Readout:
    """Return a readout whose `lower` and `higher` keys call `change` with -1 and 1."""
    return Readout(
        name,
        value,
        Control("\N{MINUS SIGN}", lower, help, lambda: change(-1), enabled),
        Control("+", higher, help, lambda: change(1), enabled),
        width,
    )


def draw_help(surface: pygame.Surface, items: Sequence[Item], explanation: Sequence[str]) -> None:
    """Draw a page's keys in columns, and then its explanation, as large as fits."""
    rows = -(-len(items) // _HELP_COLUMNS)
    height = _HELP_LINE * (rows + sum(len(line) // _HELP_LETTERS + 1 for line in explanation)) + 44
    fit = min(surface.width / (_HELP_WIDTH + 20), surface.height / (height + 20))
    pen = Pen(surface, max(int(10 * fit) / 10, 0.5))
    px = pen.px
    area = pygame.Rect(0, 0, px(_HELP_WIDTH), px(height)).move_to(center=surface.get_rect().center)
    draw_plate(surface, area, 246)
    for index, item in enumerate(items):
        controls = [item] if isinstance(item, Control) else [item.lower, item.higher]
        keys = "  ".join(control.keys[0].replace("escape", "esc").title() for control in controls)
        x, y = area.x + px(90 + 340 * (index // rows)), area.y + px(14 + _HELP_LINE * (index % rows))
        pen.text(keys, 13, theme.POSITIVE, True, topright=(x, y))
        pen.text(controls[0].help, 13, topleft=(x + px(12), y))
    y = area.y + px(28 + _HELP_LINE * rows)
    for line in explanation:
        y = pen.paragraph(line, 13, theme.MUTED, pygame.Rect(area.x + px(22), y, area.width - px(44), 0))
