"""Finding the road in a map, a painting or a vector drawing."""
