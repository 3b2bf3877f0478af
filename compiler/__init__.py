"""The graph IR, the model file, quantisation, the reference and the C emitter."""
