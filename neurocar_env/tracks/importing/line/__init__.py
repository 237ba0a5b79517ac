"""Step 4: one clean line in metres, from a GPS log or from the pieces of a map."""
