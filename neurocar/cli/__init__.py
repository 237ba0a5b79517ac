"""The `neurocar` command: its options, and what it prints. The work is done by the functions of `neurocar`."""

import atexit
import contextlib
import gc
import io
import os
import sys

from neurocar.cli.app import app
from neurocar_base.errors import InputError
from neurocar_base.text import printable

_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def main() -> None:
    """Run the command in `sys.argv`. Bad input exits with status 2, and an interruption with 130."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    # Imports make a million objects that are never garbage. Searching them took a fifth of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a name may have letters that the terminal's code page lacks
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="neurocar")
    except InputError as error:
        with contextlib.suppress(OSError):
            print(f"error: {printable(error)}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
