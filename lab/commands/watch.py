"""`vlplab watch`."""

from pathlib import Path

import click

from lab import options


@click.command("watch")
@click.argument("name", required=False)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Any other shows the page to the network, with no password.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8765,
    show_default=True,
    help="0 takes any free one.",
)
@options.database()
def command(name: str | None, host: str, port: int, db_path: Path) -> None:
    """Serve a read-only page that follows a campaign or live tracking.

    NAME is a campaign, a recording, or a model that `locate` runs live. Without it, the page
    follows whatever was active last. Stop with Ctrl-C.
    """
    import os
    from contextlib import suppress

    from db import Database, UnknownNameError
    from lab import output
    from lab.reports.following import Follower
    from lab.reports.server import LivePage, WatchServer

    if name is not None or db_path.exists():
        with Database.open(db_path, read_only=True) as database:
            known = [*database.campaign_names(), *database.models.names()]
        if name is not None and name not in known:
            raise UnknownNameError("campaign or model", name, known)
    else:
        output.note(f"There is no database at {db_path} yet; waiting for one")
    with WatchServer(LivePage(Follower(db_path, name)), host, port) as server:
        if hasattr(os, "nice"):
            os.nice(10)
        if not server.is_private:
            output.note("Anyone who can reach this machine can read the page")
        click.echo(server.url)
        output.note("Open that in a browser. Ctrl-C stops the page, and not the rig.")
        with suppress(KeyboardInterrupt):
            server.serve_forever()
