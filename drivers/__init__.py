"""Instrument drivers, one folder per role; `drivers.sim` holds their emulators."""
