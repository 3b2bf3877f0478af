"""Renode platform files and the device that runs Cortex-M firmware in Renode."""
