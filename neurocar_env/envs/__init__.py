"""The front ends: one car or one race on pymunk, and a batch moved by compiled code."""
