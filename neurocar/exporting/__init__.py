"""Writing a champion as a file that runs without NeuroCar: ONNX, C or NumPy.

`lowering` turns any network into a `Program`, `header` describes it, and each writer spells the two in its format.
"""
