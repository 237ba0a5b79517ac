"""A resizable window that shows pages. A page is a picture with controls, each a button and a key."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pygame
import pygame_gui

from neurocar.viewer import theme
from neurocar_base.errors import InputError
from neurocar_env import draw_plate, draw_text, text_image

SIZE, _LEAST_SIZE = (1280, 720), (760, 520)
_FRAME_RATE = 60
_BUTTON_HEIGHT, _ROW = 26, 32
_NOTICE_SECONDS = 3.0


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


class Page(ABC):
    explanation: tuple[str, ...] = ()

    def __init__(self, window: "Window") -> None:
        self.window = window

    @abstractmethod
    def controls(self) -> list[Control | Readout]: ...

    @abstractmethod
    def draw(self, surface: pygame.Surface) -> None: ...

    def unsaved_work(self) -> str | None:
        """The question to ask before leaving, if any."""
        return None

    def update(self, seconds: float) -> None:  # noqa: B027
        """Let this much time pass."""

    def handle(self, event: pygame.Event) -> None:  # noqa: B027
        """An event that no control took."""


def require_display() -> None:
    """SDL falls back to drawing where nobody can see; only a driver that the user named is taken on trust."""
    os.environ["SDL_NO_SIGNAL_HANDLERS"] = "1"  # or SDL would turn SIGTERM into a click on the close box
    if "XDG_RUNTIME_DIR" not in os.environ:  # Wayland cannot work, and would print an error of its own
        os.environ.setdefault("WAYLAND_DISPLAY", os.devnull)
    try:
        pygame.display.init()
        unseen = pygame.display.get_driver() in ("offscreen", "dummy") and "SDL_VIDEODRIVER" not in os.environ
    except pygame.error:
        unseen = True
    if unseen:
        raise InputError("there is no display for a window; `neurocar video RUN -o lap.mp4` needs none")


class Window:
    def __init__(self, title: str, stop: Callable[[], bool] = lambda: False) -> None:
        require_display()
        self._stop = stop
        pygame.font.init()
        pygame.display.set_caption(title)
        self.surface = pygame.display.set_mode(SIZE, pygame.RESIZABLE)
        self.widgets = pygame_gui.UIManager(SIZE, theme.WIDGETS)
        self.pages: list[Page] = []
        self.buttons: dict[pygame_gui.elements.UIButton, Control] = {}
        self.showing_help = False
        self._readouts: list[tuple[pygame.Rect, Readout]] = []
        self._question: tuple[str, Callable[[], object]] | None = None
        self.notice, self._notice_until, self._bar_height = "", 0.0, 0

    def open(self, page: Page) -> None:
        self.pages.append(page)
        self._lay_out()

    def back(self) -> None:
        self.pages.pop()
        self._lay_out()

    def notify(self, text: str) -> None:
        self.notice, self._notice_until = text, time.monotonic() + _NOTICE_SECONDS

    def ask(self, question: str, on_yes: Callable[[], object]) -> None:
        """Everything waits for the answer."""
        self._question = question, on_yes
        self._lay_out()

    def _answer(self, yes: bool) -> None:
        question, self._question = self._question, None
        self._lay_out()
        if yes and question:
            question[1]()

    def _toggle_help(self) -> None:
        self.showing_help = not self.showing_help

    def _leave(self) -> None:
        if self.showing_help:
            self.showing_help = False
        elif question := self.pages[-1].unsaved_work():
            self.ask(question, self.back)
        else:
            self.back()

    def _items(self) -> list[Control | Readout]:
        if self._question:
            return [
                Control("Yes", ("y",), "", lambda: self._answer(True)),
                Control("No", ("n", "escape"), "", lambda: self._answer(False)),
            ]
        leave = "Back" if len(self.pages) > 1 else "Quit"
        return [
            *self.pages[-1].controls(),
            Control("Help", ("h", "f1"), "this help", self._toggle_help),
            Control(leave, ("escape", "q"), leave.lower(), self._leave),
        ]

    def _lay_out(self) -> None:
        """Buttons flow along the bottom, in as many rows as the width needs."""
        for button in self.buttons:
            button.kill()
        self.buttons, self._readouts = {}, []
        if not self.pages:
            return
        width, height = self.surface.get_size()
        placed, x, row = [], 8, 0
        for item in self._items():
            size = (
                text_image(item.label, 12).get_width() + 20
                if isinstance(item, Control)
                else text_image(item.name, 12).get_width() + 104
            )
            if x > 8 and x + size > width - 8:
                x, row = 8, row + 1
            placed.append((item, x, row, size))
            x += size + 6
        self._bar_height = (row + 1) * _ROW + 8
        for item, x, row, size in placed:
            area = pygame.Rect(x, height - self._bar_height + 7 + row * _ROW, size, _BUTTON_HEIGHT)
            if isinstance(item, Control):
                self._add_button(area, item)
            else:
                self._readouts.append((area, item))
                self._add_button(pygame.Rect(area.x, area.y, 24, area.height), item.lower)
                self._add_button(pygame.Rect(area.right - 24, area.y, 24, area.height), item.higher)

    def _add_button(self, area: pygame.Rect, control: Control) -> None:
        button = pygame_gui.elements.UIButton(area, control.label, self.widgets)
        self.buttons[button] = control
        if not control.enabled:
            button.disable()

    def _handle(self, event: pygame.Event) -> None:
        if event.type == pygame.QUIT:
            if not self._question and (question := self.pages[-1].unsaved_work()):
                self.ask(question, self.pages.clear)
            else:
                self.pages.clear()
        elif event.type == pygame.VIDEORESIZE:
            size = max(event.w, _LEAST_SIZE[0]), max(event.h, _LEAST_SIZE[1])
            self.surface = pygame.display.get_surface() or self.surface
            if self.surface.get_size() != size:
                self.surface = pygame.display.set_mode(size, pygame.RESIZABLE)
            self.widgets.set_window_resolution(size)
            self._lay_out()
        elif event.type == pygame_gui.UI_BUTTON_PRESSED and event.ui_element in self.buttons:
            self.buttons[event.ui_element].act()
        elif event.type == pygame.KEYDOWN and (control := self._control_for(event)):
            if control.enabled:
                control.act()
            else:
                self.notify("This algorithm has no such control.")
        elif not self.widgets.process_events(event) and not self._question:
            over_bar = (
                event.type == pygame.MOUSEBUTTONDOWN and event.pos[1] >= self.surface.get_height() - self._bar_height
            )
            if not over_bar:
                self.pages[-1].handle(event)

    def _control_for(self, event: pygame.Event) -> Control | None:
        name = pygame.key.name(event.key)
        # The typed character finds symbols wherever a keyboard has them.
        names = [f"shift+{name}"] * bool(getattr(event, "mod", 0) & pygame.KMOD_SHIFT) + [
            getattr(event, "unicode", "") or name,
            name,
        ]
        return next((control for name in names for control in self.buttons.values() if name in control.keys), None)

    def frame(self, seconds: float) -> None:
        """Take in events, let time pass, and draw."""
        for event in pygame.event.get():
            if self.pages:
                try:
                    self._handle(event)
                except InputError as error:
                    self.notify(str(error))
        if self.pages and not self._question:
            self.pages[-1].update(seconds)
        if self.pages:
            self._draw(seconds)

    def _draw(self, seconds: float) -> None:
        surface, (width, height) = self.surface, self.surface.get_size()
        stage = surface.subsurface(0, 0, width, max(height - self._bar_height, 1))
        self.pages[-1].draw(stage)
        surface.fill(theme.PANEL, (0, stage.get_height(), width, self._bar_height))
        for area, readout in self._readouts:
            pygame.draw.rect(surface, theme.CARD, area, border_radius=5)
            live = readout.lower.enabled
            draw_text(
                surface, readout.name, 12, theme.MUTED if live else theme.RULE, midleft=(area.x + 30, area.centery)
            )
            draw_text(surface, readout.value() if live else "", 12, bold=True, midright=(area.right - 30, area.centery))
        self.widgets.update(seconds)
        self.widgets.draw_ui(surface)
        if self.showing_help and not self._question:
            _draw_help(stage, self._items(), self.pages[-1].explanation)
        message = (
            f"{self._question[0]}  (Y / N)"
            if self._question
            else self.notice
            if time.monotonic() < self._notice_until
            else ""
        )
        if message:
            area = text_image(message, 15).get_rect(midbottom=(width // 2, stage.get_height() - 22)).inflate(28, 16)
            draw_plate(surface, area, 235)
            draw_text(surface, message, 15, center=area.center)
        pygame.display.flip()

    def run(self, page: Page) -> None:
        """Until the last page is left, or the window is closed."""
        self.open(page)
        clock = pygame.time.Clock()
        try:
            while self.pages and not self._stop():
                self.frame(clock.tick(_FRAME_RATE) / 1000)
        finally:
            pygame.display.quit()


def _key_name(control: Control) -> str:
    return control.keys[0].replace("escape", "esc").title()


def _draw_help(surface: pygame.Surface, items: Sequence[Control | Readout], explanation: Sequence[str]) -> None:
    keys = [
        (_key_name(item), item.help)
        if isinstance(item, Control)
        else (f"{_key_name(item.lower)}  {_key_name(item.higher)}", item.lower.help)
        for item in items
    ]
    rows = -(-len(keys) // 2)
    area = pygame.Rect(0, 0, 740, 19 * (rows + len(explanation)) + 44)
    area.center = surface.get_rect().center
    draw_plate(surface, area, 246)
    for index, (key, text) in enumerate(keys):
        x, y = area.x + 112 + 350 * (index // rows), area.y + 14 + 19 * (index % rows)
        draw_text(surface, key, 13, theme.POSITIVE, bold=True, topright=(x, y))
        draw_text(surface, text, 13, topleft=(x + 12, y))
    for index, line in enumerate(explanation):
        draw_text(surface, line, 13, theme.MUTED, topleft=(area.x + 22, area.y + 28 + 19 * (rows + index)))
