"""Split rows into blocks, so that memory stays bounded and work stays in the cache."""

from collections.abc import Iterator


def blocks(rows: int, values_per_row: int, values: int = 65_536) -> Iterator[slice]:
    """Yield slices that cover `rows` rows, with about `values` values in each."""
    size = max(1, values // values_per_row)
    return (slice(start, start + size) for start in range(0, rows, size))
