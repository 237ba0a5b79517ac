"""The built-in tracks, and the endless series of generated circuits."""
