"""Commands for the clothing parser."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from outfitter.cli.options import DEFAULT_HOME, AsJson, Out, example
from outfitter.cli.output import print_facts

commands = typer.Typer()


@commands.command(**example("parse shop/photos --out masks"))
def parse(
    photos: Annotated[Path, Argument(help="A folder of full-length photos.")],
    out: Out,
    head: Annotated[Path | None, Option(help="A head from train-parser.  [default: the shipped one]")] = None,
    as_json: AsJson = False,
    home: Annotated[Path, Option(hidden=True)] = DEFAULT_HOME,
) -> None:
    """Write a PNG mask for each photo: 0 other, 1 top, 2 bottom, 3 full-body garment, 4 outerwear."""
    from outfitter.encoding.parsing import parse_photos

    print_facts(parse_photos(photos, out, head), as_json)


@commands.command(**example("train-parser street --out head.npz"))
def train_parser(
    folder: Annotated[Path, Argument(metavar="DIR", help="Holds photos/, masks/ and perhaps labels.txt.")],
    out: Out = Path("parser_head.npz"),
    epochs: Annotated[int, Option(min=1)] = 10,
    seed: Annotated[int, Option(min=0)] = 0,
    as_json: AsJson = False,
    home: Annotated[Path, Option(hidden=True)] = DEFAULT_HOME,
) -> None:
    """Train the clothing parser on masks, and report its IoU on photos held out."""
    from outfitter.encoding.parsing import train_parser

    print_facts(train_parser(folder, out, epochs, seed), as_json)
