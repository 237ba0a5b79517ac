"""The `neurocar` command: its options, and what it prints. The work is done by the functions of `neurocar`."""

import contextlib
import os
import sys

from neurocar.cli.app import app
from neurocar_base.errors import InputError


def main() -> None:
    """Run the command in `sys.argv`. Bad input exits with status 2, and an interruption with 130."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        app(prog_name="neurocar")
    except InputError as error:
        with contextlib.suppress(OSError):
            print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
