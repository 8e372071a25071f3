"""Options and help that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from outfitter.names import MAX_K

if TYPE_CHECKING:
    from outfitter.home import Home

DEFAULT_HOME = Path(".outfitter")
STYLE: dict[str, Any] = {"no_args_is_help": True, "add_completion": False, "rich_markup_mode": None}

HomePath = Annotated[Path, Option("--home", envvar="OUTFITTER_HOME", help="The folder that holds all state.")]
ShopPath = Annotated[Path, Argument(metavar="SHOP", help="The shop folder.")]
AsJson = Annotated[bool, Option("--json", help="Report as JSON.")]
K = Annotated[int, Option("-k", min=1, max=MAX_K, help="Articles in each list.")]
Out = Annotated[Path, Option(help="Where to write.")]
Host = Annotated[str, Option(help="Any address but loopback needs API keys.")]
Port = Annotated[int, Option(min=1, max=65535)]
Horizon = Annotated[int | None, Option(min=1, max=366, help="Days to predict.  [default: 7; fewer on short data]")]


def example(command: str) -> dict[str, Any]:
    return {"epilog": f"Example: outfitter {command}"}


def date_option(meaning: str) -> Any:
    return Option(formats=["%Y-%m-%d"], metavar="DATE", help=meaning)


def open_home(path: Path) -> "Home":
    from outfitter.home import Home

    return Home(path)
