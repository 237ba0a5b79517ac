"""The windows. A scene gives plain frames, a painter draws them, and a page adds the controls."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # or importing pygame prints a greeting
