"""Studies: methods crossed with training sizes, seeds, noise levels and settings."""
