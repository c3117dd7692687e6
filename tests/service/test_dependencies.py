"""Every library that the source imports is declared with bounds, and pinned."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.store import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
# The files that are imported only once these extras are installed.
NEED_EXTRAS = {
    "graph/agent/checkpoints.py": ["postgres"],
    "graph/gateways/alipay.py": ["alipay"],
    "graph/gateways/stripe.py": ["stripe"],
    "graph/gateways/stripe_answers.py": ["stripe"],
    "graph/gateways/wallets.py": ["alipay", "wechatpay"],
    "graph/gateways/wechatpay.py": ["wechatpay"],
    "graph/jobs/worker.py": ["postgres"],
    "graph/ledger/postgres.py": ["postgres"],
    "graph/web/mcp/exchange.py": ["mcp"],
    "graph/web/mcp/tools.py": ["mcp"],
}


def normalised(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def names(requirements):
    return {normalised(re.match(r"[\w.-]+", requirement)[0]) for requirement in requirements}


def libraries_of(path):
    modules = set()
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            modules.add(node.module)
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"graph", "cli"}


def test_every_imported_library_is_declared_where_it_is_needed():
    providers, undeclared = packages_distributions(), []
    for path in [ROOT / "cli.py", *(ROOT / "graph").rglob("*.py"), *(ROOT / "examples").glob("*.py")]:
        file = path.relative_to(ROOT).as_posix()
        for extra in NEED_EXTRAS.get(file, [None]):
            declared = names(PROJECT["dependencies"] + EXTRAS.get(extra, []))
            lacking = [name for name in libraries_of(path) if not declared & names(providers.get(name, [name]))]
            undeclared += [(file, extra, name) for name in lacking]
    assert undeclared == []


def test_every_declared_library_is_bounded_and_pinned():
    pinned = names(re.findall(r"^\S+==", (ROOT / "constraints.txt").read_text(encoding="utf-8"), re.MULTILINE))
    required = [each for group in (PROJECT["dependencies"], *EXTRAS.values()) for each in group]
    required = [each for each in required if not each.startswith(PROJECT["name"])]
    assert [each for each in required if not (">=" in each and "<" in each)] == []
    assert names(required) - pinned == set()
