"""The README's commands run as written, and the docs keep up with the product."""

import re
import shlex

import pytest
import typer

import cli
from tests.store import ROOT

README = (ROOT / "README.md").read_text(encoding="utf-8")
CHINESE = (ROOT / "README.zh.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", ROOT / "README.zh.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.empty_store
def test_the_transcript_is_what_the_commands_print(store):
    transcript = re.search(r"```console\n(.*?)```", README, re.DOTALL)[1]
    for block in transcript.split("$ refund-graph ")[1:]:
        command, *lines = block.strip().splitlines()
        arguments = [
            store.json("pending")[0]["thread"][:8] if re.fullmatch("[0-9a-f]{8}", word) else word
            for word in command.split()
        ]
        printed = store.cli(*arguments).out.splitlines()
        assert [line for line in lines if line not in printed and not re.match("…|Thread: ", line)] == []
    assert len(store.paid()) == 2


def test_the_chinese_quick_start_runs(store):
    store.set(REFUND_GRAPH_LANG="zh")
    commands = re.findall(r"^    refund-graph (?!serve)(.*?) +#", CHINESE, re.MULTILINE)
    assert len(commands) >= 4
    for command in commands:
        arguments = [
            store.json("pending")[0]["thread"] if word == "会话编号" else word for word in shlex.split(command)
        ]
        assert store.cli(*arguments).code == 0


def test_every_command_is_documented_and_has_help(store):
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    for name in typer.main.get_command(cli.app).commands:
        assert f"`{name}" in page and store.cli(name, "--help").code == 0


def test_every_setting_is_documented():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "graph").rglob("*.py"))
    docs = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [name for name in set(re.findall(r'"(REFUND_GRAPH_[A-Z_]*[A-Z])"', source)) if name not in docs] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
