"""What the world and the learners both need: errors, settings, files, protocols and SIMD kernels."""
