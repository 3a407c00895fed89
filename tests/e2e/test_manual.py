"""What the manual points to exists, and what it shows compiles."""

import re
import subprocess
import sys

import pytest
from conftest import ROOT

pytestmark = pytest.mark.slow

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "tests/data/README.md"]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((.*?)\)", prose(page))]
    assert len(links) > 100
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not link.startswith("https://"):
            assert target.exists() and (not anchor or anchor in anchors(target)), (page.name, link)


def test_every_path_of_the_source_exists():
    pattern = r"(?<! as\s)`((?:include|lib|transforms|datasets|tools|tests|mk)/[a-z_./-]+)`"
    paths = [(page.name, path) for page in PAGES for path in re.findall(pattern, prose(page))]
    assert len(paths) > 30
    assert [(page, path) for page, path in paths if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", prose(ROOT / "README.md"), re.MULTILINE)
    assert sorted(listed) == sorted(page.name for page in ROOT.glob("docs/*.md"))


def test_each_guarantee_names_tests_that_exist():
    rows = re.findall(r"^\| (?!Guarantee).* \| (.*) \|$", prose(ROOT / "docs/guarantees.md"), re.M)
    assert len(rows) > 20
    for row in rows:
        for file, test in (item.strip("`").split(": ") for item in row.split(", ")):
            (path,) = ROOT.glob(f"tests/**/{file}")
            assert re.search(rf"(def test_|\(){test}[()]", path.read_text()), (file, test)


def test_the_chart_shows_the_current_figures():
    command = [sys.executable, ROOT / "tests/docs/chart.py"]
    drawn = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert drawn == (ROOT / "docs/speed.svg").read_text(), "run `make docs`"


def test_the_examples_for_contributors_compile():
    examples = re.findall(r"```c\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL)
    assert len(examples) == 3
    for example in examples:
        flags = ("-std=c11", "-D_GNU_SOURCE", "-Wall", "-Werror", "-Iinclude", "-I.")
        command = ["cc", *flags, "-fsyntax-only", "-xc", "-"]
        subprocess.run(command, input=example, text=True, cwd=ROOT, check=True)
