"""Dependencies run one way. A module is a .c with its .h, and uses what it includes or links to."""

import json
import os
import re
import subprocess
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from harness.disks import PRODUCT_BUILD

ROOT = Path(__file__).parents[2]
NOT_PRODUCT = {"build", "debian", "tests"}
INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)


def module_of(root, source):
    return str(source.resolve().relative_to(root.resolve()).with_suffix(""))


def sources_in(root):
    folders = [folder for folder in root.iterdir() if folder.is_dir() and folder.name not in NOT_PRODUCT]
    return [source for folder in folders for source in folder.rglob("*.[ch]")]


def includes(root):
    """Pairs of modules, the user first. Generated headers are not in the tree, and are left out."""
    return {
        (module_of(root, source), module_of(root, header))
        for source in sources_in(root)
        for name in INCLUDE.findall(source.read_text())
        for header in (source.parent / name, root / name)
        if header.exists()
    }


def symbols(path, which):
    argv = ["nm", "--extern-only", "--portability", which, path]
    lines = subprocess.run(argv, capture_output=True, text=True, check=True).stdout.splitlines()
    return {line.split()[0] for line in lines}


def program_of(module):
    """None for a library, which any program may link to."""
    match = re.match(r"daemon/|tools/[^/]+/", module)
    return match[0] if match else None


def links(objects):
    """The same from the objects' symbols: a header that several modules share would hide these."""
    defined = {module: symbols(path, "--defined-only") for module, path in objects.items()}
    needed = {module: symbols(path, "--undefined-only") for module, path in objects.items()}
    return {
        (user, used)
        for user in objects
        for used in objects
        if needed[user] & defined[used] and program_of(used) in (None, program_of(user))
    }


def built_objects():
    sources = {source.resolve() for source in sources_in(ROOT)}
    return {
        module_of(ROOT, PRODUCT_BUILD / entry["file"]): PRODUCT_BUILD / entry["output"]
        for entry in json.loads((PRODUCT_BUILD / "compile_commands.json").read_text())
        if (PRODUCT_BUILD / entry["file"]).resolve() in sources and not entry["output"].startswith("tests/")
    }


def circles(uses):
    """Each as the sorted list of its modules."""
    graph = {user: {used for other, used in uses if other == user != used} for user, _ in sorted(uses)}
    found = []
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return sorted(found)
        except CycleError as error:
            circle = error.args[1]
            found.append(sorted(set(circle)))
            graph[circle[1]].remove(circle[0])


def tools_using_daemon(uses):
    return {(user, used) for user, used in uses if user.startswith("tools/") and used.startswith("daemon/")}


def policy_using_others(uses):
    allowed = ("policy/", "common/model/")
    return {
        (user, used) for user, used in uses if user.startswith("policy/") and not used.startswith(allowed)
    }


def test_no_tool_includes_from_the_daemon():
    assert tools_using_daemon(includes(ROOT)) == set()


def test_policy_includes_only_itself_and_the_model():
    assert policy_using_others(includes(ROOT)) == set()


def test_no_modules_use_each_other_in_a_circle():
    linked = links(built_objects())

    assert ("daemon/manager", "sense/sensor") in linked
    assert circles(includes(ROOT) | linked) == []


def make_tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_forbidden_includes_are_found(tmp_path):
    make_tree(
        tmp_path,
        {
            "common/base/clock.h": "",
            "common/model/frame.h": "",
            "daemon/loop.h": "",
            "policy/rule.c": '#include "common/base/clock.h"\n#include "common/model/frame.h"\n',
            "tools/ctl/main.c": '#include "../../daemon/loop.h"\n',
        },
    )

    assert tools_using_daemon(includes(tmp_path)) == {("tools/ctl/main", "daemon/loop")}
    assert policy_using_others(includes(tmp_path)) == {("policy/rule", "common/base/clock")}


def test_circle_of_includes_is_found(tmp_path):
    make_tree(
        tmp_path,
        {
            "sense/a.c": '#include "sense/a.h"\n#include "sense/b.h"\n',
            "sense/a.h": "",
            "sense/b.h": '#include "sense/c.h"\n',
            "sense/c.c": '#include "sense/a.h"\n',
            "sense/c.h": "",
            "sense/d.c": '#include "sense/a.h"\n',
        },
    )

    assert circles(includes(tmp_path)) == [["sense/a", "sense/b", "sense/c"]]


def test_circle_behind_a_shared_header_is_found(tmp_path):
    make_tree(
        tmp_path,
        {
            "sense/all.h": "void a(void);\nvoid b(void);\n",
            "sense/a.c": '#include "all.h"\nvoid a(void) { b(); }\n',
            "sense/b.c": '#include "all.h"\nvoid b(void) { a(); }\n',
        },
    )
    subprocess.run([os.environ.get("CC", "cc"), "-c", "sense/a.c", "sense/b.c"], cwd=tmp_path, check=True)

    assert circles(includes(tmp_path)) == []
    assert circles(links({"sense/a": tmp_path / "a.o", "sense/b": tmp_path / "b.o"})) == [
        ["sense/a", "sense/b"]
    ]
