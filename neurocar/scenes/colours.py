"""The colours that scenes give to cars."""

from typing import TypeAlias

Colour: TypeAlias = tuple[int, int, int]

# Outlines
LEADER = (255, 221, 51)
FOLLOWED = (77, 171, 247)
ELITE = (255, 255, 255)

# Bodies
WRECK = (92, 96, 106)
GHOST = (150, 170, 195)
RACERS = (
    *((255, 138, 48), (77, 171, 247), (105, 219, 124), (247, 131, 172), (255, 224, 102)),
    *((177, 151, 252), (59, 201, 219), (255, 107, 107), (192, 235, 117), (222, 226, 230)),
)
