"""One module per command, each holding a `command`.

`vlplab --help` imports them all, so they import only click and `lab.options` at the top.
"""
