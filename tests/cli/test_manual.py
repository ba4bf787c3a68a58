"""The reference, the man pages, the completions and the catalog say what the programs really accept."""

import re
import subprocess

import pytest

from test_check import RELIEFD, TOP, reliefd

BUILD = RELIEFD.parents[1]
PROGRAMS = {
    "reliefd": RELIEFD,
    "reliefctl": BUILD / "tools/reliefctl/reliefctl",
    "relief-gateway": BUILD / "tools/gateway/relief-gateway",
}
REFERENCE = (TOP / "docs/configuration.md").read_text()
UNKNOWN = "qqqqqqqq"


def output(*argv, **options):
    result = subprocess.run(argv, capture_output=True, text=True, timeout=60, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def expected_by_parser(folder, text):
    (folder / "reliefd.ini").write_text(text)
    complaints = reliefd("--check", "--config", folder / "reliefd.ini").stderr
    return set(re.split(", | or ", re.search(f"'{UNKNOWN}'.*; expected (.*)", complaints)[1]))


def rows_under(section, heading):
    """The words in code in each row's first two cells, of the section's table with this first heading."""
    text = REFERENCE.split(f"\n## `[{section}", 1)[1].split(f"\n| {heading} |", 1)[1].split("\n\n")[0]
    return [[re.findall("`(.*?)`", cell) for cell in row.split("|")[1:3]] for row in text.splitlines()[2:]]


def test_reference_has_every_section(tmp_path):
    assert set(re.findall(r"^## `\[(\w+)", REFERENCE, re.MULTILINE)) == expected_by_parser(
        tmp_path, f"[{UNKNOWN}]"
    )


@pytest.mark.parametrize("section", ["daemon", "group a", "rule a", "gateway", "kubernetes"])
def test_reference_has_the_parsers_keys(tmp_path, section):
    documented = {keys[0] for keys, _ in rows_under(section.split()[0], "Key")}

    assert documented == expected_by_parser(tmp_path, f"[{section}]\n{UNKNOWN} = 1")


def test_reference_has_each_actions_keys(tmp_path):
    (_, shared), *rows = rows_under("action", "Type")
    documented, types = {}, []
    for named, keys in rows:
        types = named or types
        for name in types:
            documented.setdefault(name, {"type", *shared}).update(keys)

    assert documented == {
        name: expected_by_parser(tmp_path, f"[action {name}]\n{UNKNOWN} = 1")
        for name in expected_by_parser(tmp_path, f"[action a]\ntype = {UNKNOWN}")
    }


def words_of_help(program):
    usage = output(PROGRAMS[program], "--help")
    words = set(re.findall(r"--[a-z-]+|(?<=\n  )[a-z]+", usage))
    assert "--version" in words
    return words


@pytest.mark.parametrize("page", ["reliefd.8", "reliefd.ini.5", "reliefctl.1", "relief-gateway.8"])
def test_man_page_renders_and_has_every_option(page):
    name = page.rpartition(".")[0]
    text = output("man", "--warnings", "--no-hyphenation", "--local-file", BUILD / "manual" / page)

    assert f"{name} - " in text and "](" not in text
    words = words_of_help(name) if name in PROGRAMS else {"hold-limit", "min-weight"}
    assert {word for word in words if word not in text} == set()


def bash_offers(line):
    program = line.split()[0]
    script = f"""source {TOP}/manual/completion/{program}.bash
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _{program} "$1" "${{@: -1}}" "${{@: -2:1}}" && echo "${{COMPREPLY[@]}}" """
    return set(output("bash", "-c", script, "bash", *line.split(" ")).split())


def test_bash_completes_every_command_and_option():
    first_words = bash_offers("reliefctl ")
    later_words = set().union(*(bash_offers(f"reliefctl {word} --") for word in first_words))

    assert first_words | later_words == words_of_help("reliefctl")
    assert bash_offers("reliefctl --json explain l") == {"last"}
    assert bash_offers("reliefd ") == words_of_help("reliefd")


# Completion needs a terminal. Each line is ended by Ctrl-A and "echo", so the shell prints what it became.
ZSH_SESSION = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "bindkey -e; fpath=($1 \$fpath); autoload compinit; compinit -D -u; echo SET-\UP"
zpty -r shell text '*SET-UP*'
zpty -w shell "$2"$'\t\x01'"echo BECAME-\TO "$'\x05'" THE-\END"
zpty -r shell text '*THE-END*'
print -r -- ${${text##*BECAME-TO }%% THE-END*}
"""


@pytest.mark.parametrize(
    "typed, completed",
    [("reliefctl dia", "gnose"), ("reliefctl replay --con", "fig"), ("reliefd --dry", "-run")],
)
def test_zsh_completes(typed, completed):
    became = output("zsh", "-fc", ZSH_SESSION, "zsh", TOP / "manual/completion", typed)

    assert became.strip() == typed + completed


def test_zsh_knows_every_command_and_option():
    source = (TOP / "manual/completion/_reliefd").read_text()

    assert set(re.findall(r"(--[a-z-]+)\[", source)) | set(
        re.findall(r"^ +'([a-z]+):", source, re.MULTILINE)
    ) == (words_of_help("reliefctl") | words_of_help("reliefd"))


def test_catalog_explains_every_event():
    sent = re.findall(r'"([0-9a-f]{32})"', (TOP / "systemd/journal.c").read_text())
    catalog = (TOP / "manual/reliefd.catalog").read_text()

    assert sent and re.findall(r"^-- (\w+)$", catalog, re.MULTILINE) == sent
    for field in re.findall(r"@(\w+)@", catalog):
        assert f"`{field}`" in (TOP / "docs/decisions.md").read_text()
