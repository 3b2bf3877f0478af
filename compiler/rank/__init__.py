"""The rank-order matcher: its nodes, reference and emitter."""
