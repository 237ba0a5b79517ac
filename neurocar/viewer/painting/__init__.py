"""Frames drawn with pygame, for windows and videos alike. Nothing here touches an environment or a trainer."""
