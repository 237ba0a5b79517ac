"""Reading the `--set KEY=VALUE` options of a command."""

import tomllib
from collections.abc import Sequence

from neurocar_base.errors import InputError
from neurocar_base.protocols import Options
from neurocar_base.settings import merged
from trainers.settings.config_file import from_toml


def parse_assignments(assignments: Sequence[str] | None) -> Options:
    """Return the assignments as nested tables. A value is read as TOML, or else as text."""
    settings: Options = {}
    for assignment in assignments or ():
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise InputError(f"--set needs KEY=VALUE, such as env.laps=2, not {assignment!r}")
        value = _value(text)
        # What an agent's own values mean is up to the agent.
        settings = merged(settings, {key: value if key.startswith("agent") else from_toml(value)})
    return settings


def _value(text: str) -> object:
    for spelling in (text, text.lower() if text.isalpha() else f"[{text}]") if text else ():
        try:
            return tomllib.loads(f"value = {spelling}")["value"]
        except tomllib.TOMLDecodeError:
            continue
    return text
