"""Reports and the live page. Both are a `document.Report`, drawn by the same code."""
