"""Cars that share a world. These are kernels of their own, so that those who drive alone never compile them."""
