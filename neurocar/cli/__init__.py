"""The `neurocar` command: its options, and what it prints. The work is done by the functions of `neurocar`."""

import atexit
import contextlib
import gc
import os
import sys

from neurocar.cli.app import app
from neurocar_base.errors import InputError

_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def main() -> None:
    """Run the command in `sys.argv`. Bad input exits with status 2, and an interruption with 130."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    # Imports make a million objects that are never garbage. Searching them took a fifth of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        app(prog_name="neurocar")
    except InputError as error:
        with contextlib.suppress(OSError):
            print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
