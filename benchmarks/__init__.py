"""Long runs and timings. Each module with a `run` yields figures; `python -m benchmarks`."""
