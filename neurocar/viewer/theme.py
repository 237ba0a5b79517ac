"""The viewer's colours."""

PANEL, CARD, RULE = (19, 22, 28), (28, 32, 41), (52, 58, 72)
TEXT, MUTED = (236, 239, 244), (150, 159, 175)
LEADER, ELITE = (255, 221, 51), (255, 255, 255)
POSITIVE, NEGATIVE = (255, 176, 59), (77, 171, 247)
BEST, MEAN, SUCCESS = (255, 138, 48), (77, 171, 247), (81, 207, 102)
WRECK = (92, 96, 106)
RACERS = (
    (255, 138, 48),
    (77, 171, 247),
    (105, 219, 124),
    (247, 131, 172),
    (255, 224, 102),
    (177, 151, 252),
    (59, 201, 219),
    (255, 107, 107),
    (192, 235, 117),
    (222, 226, 230),
)

WIDGETS = {
    "defaults": {
        "colours": {
            "normal_bg": "#2c3240",
            "hovered_bg": "#3a4256",
            "active_bg": "#4b5670",
            "selected_bg": "#4b5670",
            "disabled_bg": "#1c2029",
            "dark_bg": "#1c2029",
            "normal_text": "#eceff4",
            "disabled_text": "#565e70",
        }
    },
    "button": {
        "font": {"name": "noto_sans", "size": "12"},
        "misc": {
            "shape": "rounded_rectangle",
            "shape_corner_radius": "5",
            "border_width": "0",
            "shadow_width": "0",
            "text_horiz_alignment_padding": "0",
        },
    },
}
