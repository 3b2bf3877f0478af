"""The C99 kernels. Each compiled model gets its own copy of these headers."""
