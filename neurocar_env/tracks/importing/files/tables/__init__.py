"""Tables of points: text to rows, rows to named columns, and columns to a shape."""
