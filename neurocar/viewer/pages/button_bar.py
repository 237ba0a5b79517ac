"""The buttons along the bottom of the window."""

from collections.abc import Sequence

import pygame
import pygame_gui

from neurocar.viewer import theme
from neurocar.viewer.pages.controls import Control, Item, Readout
from neurocar_env import draw_text, text_image

_MARGIN = 8
_ROW_HEIGHT = 32
_BUTTON_HEIGHT = 26
_STEP_BUTTON_WIDTH = 24


class ButtonBar:
    """Buttons flow from the left, in as many rows as the width needs.

    Attributes:
        buttons: the control of each.
        height: in pixels.
    """

    def __init__(self, size: tuple[int, int]) -> None:
        self._widgets = pygame_gui.UIManager(size, theme.WIDGETS)
        self._readouts: list[tuple[pygame.Rect, Readout]] = []
        self.buttons: dict[pygame_gui.elements.UIButton, Control] = {}
        self.height = 0

    def lay_out(self, items: Sequence[Item], size: tuple[int, int]) -> None:
        """Replace the buttons, for a window of this size."""
        for button in self.buttons:
            button.kill()
        self.buttons = {}
        self._readouts = []
        self._widgets.set_window_resolution(size)

        areas = []
        x, y = _MARGIN, 0
        for item in items:
            width = _width_of(item)
            if x > _MARGIN and x + width > size[0] - _MARGIN:
                x, y = _MARGIN, y + _ROW_HEIGHT
            areas.append(pygame.Rect(x, y, width, _BUTTON_HEIGHT))
            x += width + 6
        self.height = y + _ROW_HEIGHT + _MARGIN
        for item, area in zip(items, areas, strict=True):
            self._add(item, area.move(0, size[1] - self.height + 7))

    def _add(self, item: Item, area: pygame.Rect) -> None:
        if isinstance(item, Readout):
            self._readouts.append((area, item))
            step_button = pygame.Rect(area.topleft, (_STEP_BUTTON_WIDTH, area.height))
            self._add(item.lower, step_button)
            self._add(item.higher, step_button.move_to(right=area.right))
            return
        button = pygame_gui.elements.UIButton(area, item.label, self._widgets)
        self.buttons[button] = item
        if not item.enabled:
            button.disable()

    def control_for(self, event: pygame.Event) -> Control | None:
        """The control whose key or button this event presses."""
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
        """Show the buttons a mouse event, and say whether it was theirs."""
        return self._widgets.process_events(event)

    def draw(self, surface: pygame.Surface, seconds: float) -> None:
        """Draw the bar on the window's surface, `seconds` after the last time."""
        width, height = surface.get_size()
        surface.fill(theme.PANEL, (0, height - self.height, width, self.height))
        for area, readout in self._readouts:
            pygame.draw.rect(surface, theme.CARD, area, border_radius=5)
            enabled = readout.lower.enabled
            colour = theme.MUTED if enabled else theme.RULE
            draw_text(surface, readout.name, 12, colour, midleft=(area.x + 30, area.centery))
            if enabled:
                draw_text(surface, readout.value(), 12, bold=True, midright=(area.right - 30, area.centery))
        self._widgets.update(seconds)
        self._widgets.draw_ui(surface)


def _width_of(item: Item) -> int:
    if isinstance(item, Control):
        return text_image(item.label, 12).get_width() + 20
    return text_image(item.name, 12).get_width() + 104
