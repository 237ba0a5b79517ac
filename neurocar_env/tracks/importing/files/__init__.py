"""Step 1: a reader for each kind of file, which gives a picture, two edges or a line."""
