"""The winner-take-all network that learns an HMM: its nodes, reference and emitter."""
