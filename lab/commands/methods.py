"""`vlplab methods`."""

import click

from lab import options


@click.command("methods")
@click.argument("method", required=False)
@options.as_json
@options.database(is_used=False)
def command(method: str | None, as_json: bool) -> None:
    """List the positioning methods, or one method's settings."""
    import json

    import estimators
    from lab import output

    if method is not None:
        defaults = estimators.make(method).get_params(deep=False)
        del defaults["leds"]
        if as_json:
            output.print_json(defaults)
        else:
            rows = [(key, json.dumps(value)) for key, value in defaults.items()]
            output.print_table(["Setting", "Default"], rows, estimators.METHODS[method].summary)
        return
    entries = [
        {
            "name": name,
            "summary": entry.summary,
            "extra": entry.extra,
            "is_default": name == estimators.DEFAULT_METHOD,
        }
        for name, entry in estimators.METHODS.items()
    ]
    if as_json:
        output.print_json(entries)
    else:
        output.print_table(
            ["Method", "Extra", "What it is"],
            [
                (e["name"], e["extra"], f"{e['summary']}{' (default)' * bool(e['is_default'])}")
                for e in entries
            ],
        )
