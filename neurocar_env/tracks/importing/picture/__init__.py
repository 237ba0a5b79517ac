"""Step 2: finding the edges of the road in a map, a painting or a vector drawing."""
