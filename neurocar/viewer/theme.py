"""The colours of panels, charts and buttons. Those of cars are in `neurocar.scenes.colours`."""

# Backgrounds and text
PANEL = (19, 22, 28)
CARD = (28, 32, 41)
RULE = (52, 58, 72)
TEXT = (236, 239, 244)
MUTED = (150, 159, 175)

# Signals in a network
POSITIVE = (255, 176, 59)
NEGATIVE = (77, 171, 247)

# Lines in a chart
BEST = (255, 138, 48)
MEAN = (77, 171, 247)
SUCCESS = (81, 207, 102)
CHANGE = (222, 200, 255)

# On the road
ROAD = (57, 60, 68)
SKID = (33, 35, 41)

# Breeding
PARENTS = (POSITIVE, NEGATIVE)  # the fitter, and the other
MUTATED = (255, 99, 190)


def widgets(type_size: int) -> dict[str, object]:
    """pygame_gui's theme. A button that is on is green."""
    colours = {
        "normal_bg": "#2c3240",
        "hovered_bg": "#3a4256",
        "active_bg": "#4b5670",
        "selected_bg": "#2b6a45",
        "disabled_bg": "#1c2029",
        "dark_bg": "#1c2029",
        "normal_text": "#eceff4",
        "selected_text": "#ffffff",
        "disabled_text": "#565e70",
    }
    shape = {
        "shape": "rounded_rectangle",
        "shape_corner_radius": "5",
        "border_width": "0",
        "shadow_width": "0",
        "text_horiz_alignment_padding": "0",
    }
    return {
        "defaults": {"colours": colours},
        "button": {"font": {"name": "noto_sans", "size": str(type_size)}, "misc": shape},
    }
