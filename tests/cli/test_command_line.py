import json
import subprocess
import sys

import polars as pl
from typer.main import get_command
from typer.testing import CliRunner

from outfitter.cli import app
from outfitter.sample import write_sample
from support import run, write_shop


def test_help_loads_no_heavy_library():
    heavy = "{'numpy', 'polars', 'pydantic', 'ray', 'torch'}"
    code = f"import sys, outfitter.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_command_has_an_example():
    commands = [[name] for name in get_command(app).commands if name != "export"]
    for command in [*commands, ["export", "personal"], ["export", "complements"]]:
        assert f"Example: outfitter {command[0]}" in CliRunner().invoke(app, [*command, "--help"]).output


def test_a_missing_column_is_a_message(tmp_path):
    shop = write_shop(tmp_path / "shop", transactions="t_dat,article_id\n2020-01-01,1\n")
    assert "has no customer_id column" in run("check", shop, fails=True).stderr


def test_check_counts_a_sample_and_lists_its_bad_picture(tmp_path):
    write_sample(tmp_path, articles=30, customers=10, purchases=200, days=10)
    broken = min((tmp_path / "images").iterdir())
    broken.write_bytes(broken.read_bytes()[:700])
    report = json.loads(run("check", tmp_path, "--json").stdout)
    assert (
        report["counts"]["purchases"] + report["counts"]["returns"] == pl.read_csv(tmp_path / "transactions.csv").height
    )
    assert report["notes"] == ["This shop is synthetic."]
    assert [broken.name in problem for problem in report["unreadable pictures"]] == [True]


def test_a_folder_that_is_no_home_is_left_alone(tmp_path):
    (tmp_path / "letter.txt").write_text("mine")
    assert "holds no build" in run("rollback", "--home", tmp_path, fails=True).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["letter.txt"]
