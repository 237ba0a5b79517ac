"""The reference lap, and the speeds and steering of rule-based drivers."""
