"""Boards, PlatformIO projects, devices and the comparison with the reference."""
