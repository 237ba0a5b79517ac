"""Vector types, records and threads for Numba kernels. docs/development.md has a primer."""
