"""From a road's two edges, or its cones, to a centre line with widths."""
