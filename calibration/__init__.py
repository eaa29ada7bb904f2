"""Frequency plans, demodulation, samplers, routes and the campaign loop."""
