"""Tournaments: many drivers in equal cars, under rules that the organiser alone sets."""
