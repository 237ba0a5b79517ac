"""What a car sees from above: the ground as tiles, and a picture sampled from them."""
