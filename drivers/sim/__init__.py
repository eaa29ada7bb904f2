"""Emulated instruments that share one simulated room and one clock."""
