"""Importing a track in steps: file, picture, edges, line, track. `pipeline.py` joins them."""
