"""The windows and the video scenes."""
