"""The fixed parts of exported `.py` and `.c` files."""

from importlib.resources import files


def template(name: str) -> str:
    """Return the text of the template with this name, such as "drive.c"."""
    return (files(__name__) / f"{name}.txt").read_text(encoding="ascii")
