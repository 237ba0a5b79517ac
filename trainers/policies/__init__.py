"""Policies: networks and their forward pass, champions, and any other callable."""
