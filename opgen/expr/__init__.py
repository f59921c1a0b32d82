"""One expression language for shapes, launch sizes, `require` and `compute`."""
