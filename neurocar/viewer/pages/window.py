"""A resizable window that shows pages. A page is a picture with controls."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

import pygame

from neurocar.viewer import theme
from neurocar.viewer.pages.button_bar import ButtonBar
from neurocar.viewer.pages.controls import Control, Item, draw_help, grouped, switch, toggle
from neurocar.viewer.painting.pen import Pen, scale_for
from neurocar_base.errors import InputError
from neurocar_env import draw_plate

_SIZE = (1280, 720)
_LEAST_SIZE = (760, 520)
_FRAME_RATE = 60
_NOTICE_SECONDS = 3.0


class Page(ABC):
    """One screen of a window, with its controls. In its help, `explanation` follows the keys."""

    explanation: tuple[str, ...] = ()
    waits_for_help = False  # whether time stands still while the help is shown
    keeps_window = False  # whether the window stays open after the page, for another

    def __init__(self, window: "Window") -> None:
        self.window = window

    @abstractmethod
    def controls(self) -> list[Item]:
        """Return the page's buttons and keys, in the order shown."""

    @abstractmethod
    def draw(self, surface: pygame.Surface) -> None:
        """Paint the page over all of `surface`, without changing its state."""

    def unsaved_work(self) -> str | None:
        """Return the question to ask before leaving, if any."""
        return None

    def update(self, seconds: float) -> None:  # noqa: B027
        """Let this much time pass."""

    def handle(self, event: pygame.Event) -> None:  # noqa: B027
        """React to an event that no control used."""

    def close(self) -> None:  # noqa: B027
        """Free the page's resources when it is left."""


def require_display() -> None:
    """Raise an InputError unless a window would be seen.

    SDL falls back to drawing where nobody can see; only a driver that the user named is taken on trust.
    """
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
    """Shows the last of a stack of pages. It closes when the stack is empty."""

    def __init__(self, title: str) -> None:
        require_display()
        pygame.font.init()
        pygame.display.set_caption(title)
        self.surface = pygame.display.set_mode(_SIZE, pygame.RESIZABLE)
        self.bar = ButtonBar()
        self.pages: list[Page] = []
        self.showing_help = False
        self.notice = ""
        self._notice_until = 0.0
        self._question: str | None = None
        self._on_yes: Callable[[], object] = lambda: None
        self._size_before: tuple[int, int] | None = None  # of the window, while it fills the screen

    @property
    def scale(self) -> float:
        """The factor by which text is enlarged, for the window's present size."""
        return scale_for(self.surface.get_size())

    def run(self, page: Page, stop: Callable[[], bool] = lambda: False) -> None:
        """Show a page until it is left or `stop()` is true. Then close the window, unless the page keeps it."""
        try:
            self.open(page)
            clock = pygame.time.Clock()
            while self.pages and not stop():
                self.frame(clock.tick(_FRAME_RATE) / 1000)
        finally:
            self.leave_all()
            if not page.keeps_window:
                pygame.display.quit()

    def frame(self, seconds: float) -> None:
        """Take in events, let time pass, and draw."""
        for event in pygame.event.get():
            if self.pages:
                try:
                    self._handle(event)
                except InputError as error:
                    self.notify(str(error))
        if self.pages and not self._question and not (self.showing_help and self.pages[-1].waits_for_help):
            self.pages[-1].update(seconds)
        if self.pages:
            self._draw(seconds)

    def open(self, page: Page) -> None:
        """Show `page` on top of the present one."""
        self.pages.append(page)
        self._lay_out()

    def back(self) -> None:
        """Leave the present page."""
        self.pages.pop().close()
        self._lay_out()

    def notify(self, text: str) -> None:
        """Show a message for a few seconds."""
        self.notice = text
        self._notice_until = time.monotonic() + _NOTICE_SECONDS

    def ask(self, question: str, on_yes: Callable[[], object]) -> None:
        """Ask a question of yes or no. The page stands still until it is answered."""
        self._question, self._on_yes = question, on_yes
        self._lay_out()

    def _answer(self, yes: bool) -> None:
        self._question = None
        self._lay_out()
        if yes:
            self._on_yes()

    def _toggle_full_screen(self) -> None:
        if self._size_before:
            self.surface, self._size_before = pygame.display.set_mode(self._size_before, pygame.RESIZABLE), None
        else:
            self._size_before = self.surface.get_size()
            self.surface = pygame.display.set_mode(pygame.display.get_desktop_sizes()[0], pygame.FULLSCREEN)
        self._lay_out()

    def _leave(self) -> None:
        if self.showing_help:
            self.showing_help = False
        elif question := self.pages[-1].unsaved_work():
            self.ask(question, self.back)
        else:
            self.back()

    def leave_all(self) -> None:
        """Leave every page, which ends `run`."""
        while self.pages:
            self.pages.pop().close()

    def _items(self) -> list[Item]:
        if not self.pages:
            return []
        if self._question:
            return [
                Control("Yes", ("y",), "", lambda: self._answer(True)),
                Control("No", ("n", "escape"), "", lambda: self._answer(False)),
            ]
        leave = "Back" if len(self.pages) > 1 else "Quit"
        return [
            *self.pages[-1].controls(),
            *grouped(
                "window",
                switch(
                    "Full screen", ("f11",), "full screen", self._toggle_full_screen, lambda: bool(self._size_before)
                ),
                toggle("Help", ("h", "f1"), "this help", self, "showing_help"),
                Control(leave, ("escape", "q"), leave.lower(), self._leave),
            ),
        ]

    def _lay_out(self) -> None:
        self.bar.lay_out(self._items(), Pen(self.surface, self.scale))

    def _handle(self, event: pygame.Event) -> None:
        if event.type == pygame.QUIT:
            if not self._question and (question := self.pages[-1].unsaved_work()):
                self.ask(question, self.leave_all)
            else:
                self.leave_all()
        elif event.type == pygame.VIDEORESIZE:
            self._resize((max(event.w, _LEAST_SIZE[0]), max(event.h, _LEAST_SIZE[1])))
        elif control := self.bar.control_for(event):
            if control.enabled:
                control.act()
            else:
                self.notify("This algorithm has no such control.")
        elif not self.bar.takes(event) and not self._question:
            top_of_bar = self.surface.get_height() - self.bar.height
            if not (event.type == pygame.MOUSEBUTTONDOWN and event.pos[1] >= top_of_bar):
                self.pages[-1].handle(event)

    def _resize(self, size: tuple[int, int]) -> None:
        self.surface = pygame.display.get_surface() or self.surface
        if self.surface.get_size() != size and not self._size_before:
            self.surface = pygame.display.set_mode(size, pygame.RESIZABLE)
        self._lay_out()

    def _draw(self, seconds: float) -> None:
        width, height = self.surface.get_size()
        picture = self.surface.subsurface(0, 0, width, max(height - self.bar.height, 1))
        self.pages[-1].draw(picture)
        self.bar.draw(Pen(self.surface, self.scale), seconds)
        if self._question:
            _draw_message(Pen(picture, self.scale), f"{self._question}  (Y / N)")
        else:
            if self.showing_help:
                draw_help(picture, self._items(), self.pages[-1].explanation)
            if self.notice and time.monotonic() < self._notice_until:
                _draw_message(Pen(picture, self.scale), self.notice)
        pygame.display.flip()


def _draw_message(pen: Pen, message: str) -> None:
    """Draw a message over the figures at the top, where it hides no track."""
    message = pen.shortened(message, 15, pen.surface.width - pen.px(40))
    area = pygame.Rect(pen.px(6), pen.px(4), pen.width(message, 15) + pen.px(28), pen.px(46))
    draw_plate(pen.surface, area, 255)
    pygame.draw.rect(pen.surface, theme.BEST, area, 1, border_radius=8)
    pen.text(message, 15, center=area.center)
