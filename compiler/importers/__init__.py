"""Importers: each reads a framework's network as a `Network`, and `lowering` makes the IR of it."""
