"""Commands that list releases and choose the live one."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from outfitter.cli.options import DEFAULT_HOME, AsJson, HomePath, example, open_home

if TYPE_CHECKING:
    from outfitter.releases.listing import ReleaseInfo

commands = typer.Typer()


@commands.command(**example("releases"))
def releases(home: HomePath = DEFAULT_HOME, as_json: AsJson = False) -> None:
    """List the releases, newest first."""
    from outfitter.releases.listing import releases

    found = releases(open_home(home))
    typer.echo(json.dumps(list(map(asdict, found)), default=str) if as_json else "\n".join(map(_release_line, found)))


@commands.command(**example("promote r00007_20260921_030000"))
def promote(
    release: Annotated[str | None, Argument(help="[default: the newest]")] = None,
    home: HomePath = DEFAULT_HOME,
    servable: Annotated[bool | None, Option(help="Only let callers pick it with release=, or stop them.")] = None,
) -> None:
    """Put a release live. A running server follows at once."""
    from outfitter.lifecycle import promotion

    if servable is None:
        typer.echo(f"{promotion.promote(open_home(home), release)} is live")
    else:
        promotion.set_servable(open_home(home), release or "", servable)
        typer.echo(f"{release} is {'' if servable else 'not '}servable")


@commands.command(**example("rollback"))
def rollback(home: HomePath = DEFAULT_HOME) -> None:
    """Put the release that was live before this one back."""
    from outfitter.lifecycle import promotion

    typer.echo(f"{promotion.rollback(open_home(home))} is live")


def _release_line(release: "ReleaseInfo") -> str:
    state = "live" if release.live else "servable" if release.servable else ""
    score = release.validation.get(release.personal_model)
    validation = "" if score is None else f", validation MAP@12 {score:.4f}"
    return f"{release.name}  {state:8}  from {release.predicts_from}, {release.personal_model}{validation}"
