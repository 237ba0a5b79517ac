"""The window, and the pages that it shows."""
