"""The manual's commands, queries and links work, and its generated pages are current."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import typer

import slackwater
from slackwater.cli.main import COMMANDS, build_app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The others need files or servers of the reader's own, or take long; they are only parsed here.
RUN_ON_THE_DEMO = {"sql", "periods", "rightsize", "export", "traces", "report"}


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [block for page in PAGES for block in pattern.findall(page.read_text())]


def documented_commands():
    text = "\n".join(blocks("sh")).replace("\\\n", " ")
    helps = [command.__doc__ for command in COMMANDS.all().values()]
    examples = [re.search(r"Example: (slackwater .*)", help)[1] for help in helps]
    lines = re.findall(r"^(?:uv run )?(slackwater .*)", text, re.MULTILINE) + examples
    return [shlex.split(line, comments=True)[1:] for line in lines]


def test_every_documented_command_parses():
    commands = typer.main.get_command(build_app()).commands
    documented = documented_commands()
    assert {name for name, *_ in documented} == set(commands)
    for name, *arguments in documented:
        with commands[name].make_context(name, arguments) as context:
            assert not context.args


def test_documented_commands_run_on_the_demo(demo, cli, tmp_path, monkeypatch):
    shutil.copytree(demo.home, tmp_path / "slackwater-data")
    monkeypatch.chdir(tmp_path)
    for arguments in documented_commands():
        if arguments[0] in RUN_ON_THE_DEMO and not {"--set", "--patches"} & {*arguments}:
            done = cli(*arguments)
            assert done.code == 0 and done.out, (arguments, done.err)


def test_documented_queries_run(demo):
    answers = [slackwater.sql(query, home=demo.home) for query in blocks("sql")]
    assert sum(not answer.is_empty() for answer in answers) >= 10


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs/make_reference.py"))["pages"]().items():
        assert path.read_text() == text, "run `uv run python docs/make_reference.py`"


def test_every_call_is_typed_and_documented():
    declared = (ROOT / "src/slackwater/__init__.py").read_text()
    listed = (ROOT / "docs/python.md").read_text()
    for name in dir(slackwater):
        assert getattr(slackwater, name).__doc__, name
        assert f"import {name} as {name}" in declared and f"`{name}`" in listed
