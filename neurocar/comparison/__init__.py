"""Running several algorithms on equal terms, and reporting on them."""
