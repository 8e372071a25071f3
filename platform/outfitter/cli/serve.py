"""The command that runs the server."""

from importlib import import_module
from typing import Annotated

import typer
from typer import Option

from outfitter.cli.options import DEFAULT_HOME, HomePath, Host, Port, example, open_home

# Named rather than imported: the server is built on this package, never the other way round.
LAUNCHER = "outfitter_serve.launcher"

commands = typer.Typer()


@commands.command(**example("serve --port 8080"))
def serve(
    home: HomePath = DEFAULT_HOME,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    replicas: Annotated[int, Option(min=1, help="Copies of the API; each can keep one core busy.")] = 1,
) -> None:
    """Serve the live release until stopped."""
    import_module(LAUNCHER).serve_home(
        open_home(home), host, port, replicas, lambda url: typer.echo(f"Serving on {url}")
    )
