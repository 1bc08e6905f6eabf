"""Serial numba kernels that release the GIL. Nothing statistical."""
