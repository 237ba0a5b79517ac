"""Step 3: from the two edges of a road, or from its cones, to a centre line with widths."""
