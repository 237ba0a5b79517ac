"""The Gymnasium environments: one car moved by pymunk, and a batch moved by compiled code."""
