"""JAX's arrays, through its foreign function interface."""
