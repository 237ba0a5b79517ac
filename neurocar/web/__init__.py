"""`neurocar replay`: recorded frames, and the page that plays them."""
