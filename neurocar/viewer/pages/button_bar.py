"""The buttons along the bottom of the window."""

import itertools
from collections.abc import Sequence

import pygame
import pygame_gui

from neurocar.viewer import theme
from neurocar.viewer.pages.controls import Control, Item, Readout
from neurocar.viewer.painting.pen import Pen

_MARGIN = 8
_ROW_HEIGHT = 32
_BUTTON_HEIGHT = 26
_STEP_BUTTON_WIDTH = 22
_GAP, _GROUP_GAP = 4, 16
_TYPE, _GROUP_TYPE = 12, 10


class ButtonBar:
    """Lays out and draws a page's controls. Named groups of buttons flow from the left, in as many rows as needed.

    Attributes:
        buttons: each button with its control.
        height: the bar's height in pixels.
    """

    def __init__(self) -> None:
        self._scale = 0.0
        self._readouts: list[tuple[pygame.Rect, Readout]] = []
        self._names: list[tuple[pygame.Rect, str]] = []
        self.buttons: dict[pygame_gui.elements.UIButton, Control] = {}
        self.height = 0

    def lay_out(self, items: Sequence[Item], pen: Pen) -> None:
        """Replace the buttons, for the window that the pen draws on."""
        for button in self.buttons:
            button.kill()
        self.buttons, self._readouts, self._names = {}, [], []
        size, px = pen.surface.get_size(), pen.px
        if pen.scale != self._scale:
            self._scale, self._widgets = pen.scale, pygame_gui.UIManager(size, theme.widgets(px(_TYPE)))
        self._widgets.set_window_resolution(size)

        placed: list[tuple[Item | str, pygame.Rect]] = []
        x, y = px(_MARGIN), 0
        for name, group in itertools.groupby(items, key=lambda item: item.group):
            members: list[Item | str] = [*([name.upper()] if name else []), *group]
            widths = [_width_of(pen, member) + px(_GAP) for member in members]
            for number, (member, width) in enumerate(zip(members, widths, strict=True)):
                needed = width if number else sum(widths)  # a group is split only if no row can hold it
                if x > px(_MARGIN) and x + needed > size[0] - px(_MARGIN - _GAP):
                    x, y = px(_MARGIN), y + px(_ROW_HEIGHT)
                placed.append((member, pygame.Rect(x, y, width - px(_GAP), px(_BUTTON_HEIGHT))))
                x += width
            x += px(_GROUP_GAP - _GAP)
        self.height = y + px(_ROW_HEIGHT + _MARGIN)
        for member, area in placed:
            self._add(member, area.move(0, size[1] - self.height + px(7)), px(_STEP_BUTTON_WIDTH))

    def _add(self, item: Item | str, area: pygame.Rect, step_width: int) -> None:
        if isinstance(item, str):
            self._names.append((area, item))
        elif isinstance(item, Readout):
            self._readouts.append((area, item))
            step_button = pygame.Rect(area.topleft, (step_width, area.height))
            self._add(item.lower, step_button, step_width)
            self._add(item.higher, step_button.move_to(right=area.right), step_width)
        else:
            button = pygame_gui.elements.UIButton(area, item.label, self._widgets)
            self.buttons[button] = item
            if not item.enabled:
                button.disable()

    def control_for(self, event: pygame.Event) -> Control | None:
        """Return the control whose key or button this event presses."""
        if event.type == pygame_gui.UI_BUTTON_PRESSED:
            return self.buttons.get(event.ui_element)
        if event.type != pygame.KEYDOWN:
            return None
        key = pygame.key.name(event.key)
        shifted = [f"shift+{key}"] if event.mod & pygame.KMOD_SHIFT else []
        # The typed character finds symbols wherever a keyboard has them.
        names = [*shifted, event.unicode, key]
        return next((control for name in names for control in self.buttons.values() if name in control.keys), None)

    def takes(self, event: pygame.Event) -> bool:
        """Pass a mouse event to the buttons, and return whether they used it."""
        return self._widgets.process_events(event)

    def draw(self, pen: Pen, seconds: float) -> None:
        """Draw the bar on the window's surface, `seconds` after the last time."""
        (width, height), inset = pen.surface.get_size(), pen.px(_STEP_BUTTON_WIDTH + 5)
        pen.surface.fill(theme.PANEL, (0, height - self.height, width, self.height))
        for area, name in self._names:
            pen.text(name, _GROUP_TYPE, theme.BEST, True, midleft=area.midleft)
        for area, readout in self._readouts:
            pygame.draw.rect(pen.surface, theme.CARD, area, border_radius=5)
            enabled = readout.lower.enabled
            pen.text(
                readout.name, _TYPE, theme.MUTED if enabled else theme.RULE, midleft=(area.x + inset, area.centery)
            )
            if enabled:
                value = pen.shortened(readout.value(), _TYPE, pen.px(readout.width + 4), True)
                pen.text(value, _TYPE, bold=True, midright=(area.right - inset, area.centery))
        for button, control in self.buttons.items():
            if control.state and control.enabled:
                _show_state(button, *control.state())
        self._widgets.update(seconds)
        self._widgets.draw_ui(pen.surface)


def _show_state(button: pygame_gui.elements.UIButton, text: str, is_lit: bool) -> None:
    if button.text != text:
        button.set_text(text)
    if is_lit != button.is_selected:
        (button.select if is_lit else button.unselect)()


def _width_of(pen: Pen, item: Item | str) -> int:
    if isinstance(item, str):
        return pen.width(item, _GROUP_TYPE, True) + pen.px(2)
    if isinstance(item, Control):
        return pen.width(item.label, _TYPE) + pen.px(16)
    return pen.width(item.name, _TYPE) + pen.px(2 * _STEP_BUTTON_WIDTH + 14 + item.width)
