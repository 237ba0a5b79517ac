"""Text and plates at a size that suits the picture. Lengths are given as for a window of 1280 x 720."""

from collections.abc import Sequence
from dataclasses import dataclass

import pygame

from neurocar.scenes.colours import Colour
from neurocar.viewer import theme
from neurocar_env import draw_text, text_image

_USUAL_SIDES = (1280, 720)
_LEAST_SCALE = 0.8


def scale_for(size: tuple[int, int]) -> float:
    """Return the scale of text in a picture of this size. It moves in steps, so that few fonts are loaded."""
    fit = min(max(size) / _USUAL_SIDES[0], min(size) / _USUAL_SIDES[1])
    return max(round(10 * fit) / 10, _LEAST_SCALE)


@dataclass(frozen=True)
class Pen:
    """Draws on a surface. Places are in its pixels, and sizes of type are multiplied by `scale`."""

    surface: pygame.Surface
    scale: float

    def px(self, length: float) -> int:
        """Return a length at this scale, in pixels."""
        return round(length * self.scale)

    def text(
        self, text: str, size: int, colour: Colour = theme.TEXT, bold: bool = False, **anchor: Sequence[float]
    ) -> pygame.Rect:
        """Draw a line of text, and return its area. `anchor` is one attribute of a Rect, such as `topleft=(8, 8)`."""
        return draw_text(self.surface, text, self.px(size), colour, bold, **anchor)

    def width(self, text: str, size: int, bold: bool = False) -> int:
        """Return the width of a line of text, in pixels."""
        return text_image(text, self.px(size), bold=bold).get_width()

    def shortened(self, text: str, size: int, width: float, bold: bool = False) -> str:
        """Return `text`, cut to fit `width` pixels."""
        while len(text) > 2 and self.width(text, size, bold) > width:
            text = text[: len(text) * 7 // 8 - 1] + "\N{HORIZONTAL ELLIPSIS}"
        return text

    def wrapped(self, text: str, size: int, width: float) -> list[str]:
        """Return `text` as lines that fit `width` pixels, broken between words."""
        lines = [""]
        for word in text.split():
            if lines[-1] and self.width(f"{lines[-1]} {word}", size) > width:
                lines.append("")
            lines[-1] = f"{lines[-1]} {word}".strip()
        return lines

    def paragraph(self, text: str, size: int, colour: Colour, area: pygame.Rect) -> int:
        """Fill lines of the area's width from its top, and return the y below the last."""
        lines = self.wrapped(text, size, area.width)
        for number, line in enumerate(lines):
            self.text(line, size, colour, topleft=(area.x, area.y + number * self.px(1.45 * size)))
        return area.y + len(lines) * self.px(1.45 * size)
