"""What the manual says of commands, held to the real tree of them and to the Makefile."""

import re
import shlex
from functools import cache

from typer.main import get_command

from pinfold.cli.tree import GROUPS, build
from pinfold.common.settings import describe
from pinfold.errors import InputError
from pinfold.report.experiments import select
from support import ROOT


def _walk(command, path):
    yield path, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from _walk(inner, (*path, word))


TREE = dict(_walk(get_command(build()), ("pinfold",)))
LEAVES = [path for path, command in TREE.items() if not hasattr(command, "commands")]
TARGETS = re.findall(r"(?m)^([\w-]+):(?!=)", (ROOT / "Makefile").read_text("utf-8"))
_PLUGIN = "birthday"  # the paper of docs/plugin, which is not installed here


@cache
def options(path):
    """Each flag of a command, and whether it takes a value."""
    own = [each for each in TREE[path].params if each.param_type_name == "option"]
    found = {flag: not each.is_flag for each in own for flag in each.opts + each.secondary_opts}
    return found | {"--help": False}


def calls(line):
    """The words of each program that a line of the shell calls."""
    inner = re.findall(r"\$\(([^()]*)\)", line)
    line = re.sub(r"\$\([^()]*\)", "VALUE", line).replace("\\\n", " ")
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split, found = True, [[]]
    for word in lexer:
        if word in ("<", ">", ">>"):
            next(lexer)
        elif word in ("|", "||", "&", "&&", ";"):
            found.append([])
        elif found[-1] or not re.match(r"\w+=", word):
            found[-1].append(word.removeprefix(".venv/bin/"))
    return [words for words in found if words] + [call for each in inner for call in calls(each)]


def synopsis(span):
    """The words of `status DIR [--user U]`."""
    return re.sub(r"""[][]|\.\.\.""", "", re.sub(r""""[^"]*"|'[^']*'""", "TEXT", span)).split()


def named(words):
    """Each command that the words name, with the words left. `a|b` names two."""
    path = tuple(words[:1])
    for place, word in enumerate(words[1:], 1):
        if path in LEAVES or not word[0].islower():
            return [(path, words[place:])]
        if "|" in word:
            choices = ([*path, choice, *words[place + 1 :]] for choice in word.split("|"))
            return [each for choice in choices for each in named(choice)]
        if (path := (*path, word)) not in TREE:
            break
    return [(path, [])]


def faults(words, *, whole=False):
    """What is wrong with a call. If it is `whole`, nothing that is required may be left out."""
    if words[0] == "make" and "-C" not in words:
        asked = [word for word in words[1:] if re.fullmatch(r"[a-z][\w-]*", word)]
        return [f"no target `make {word}`" for word in asked if word not in TARGETS]
    if words[0] != "pinfold":
        return []
    return [fault for path, rest in named(words) for fault in _faults(path, rest, whole)]


def _faults(path, words, whole):
    name = " ".join(path)
    if path not in TREE:
        yield f"no command `{name}`"
        return
    flags, arguments, rest = [], [], iter(words)
    for word in rest:
        if not re.match(r"--?[a-z]", word):
            arguments.append(word)
        elif word not in options(path):
            yield f"`{name}` has no {word}"
        else:
            flags.append((word, next(rest, "") if options(path)[word] else ""))
    places = [each for each in TREE[path].params if each.param_type_name == "argument"]
    if path in LEAVES and len(arguments) > len(places) and all(p.nargs == 1 for p in places):
        yield f"`{name}` takes only {len(places)} arguments"
    for each in TREE[path].params if whole and "--help" not in words else ():
        given = (
            places.index(each) < len(arguments)
            if each in places
            else dict(flags).keys() & each.opts
        )
        if each.required and not given:
            yield f"`{name}` needs {each.opts[0]}"
    if path == ("pinfold", "reproduce") and _PLUGIN not in arguments:
        yield from _faults_of_items(arguments, [value for flag, value in flags if flag == "--set"])


def _faults_of_items(targets, settings):
    try:
        chosen = select([target for target in targets if target.islower()])
    except InputError as error:
        yield str(error)
        return
    known = {row[0] for paper, _ in chosen for row in describe(paper.inputs())}
    names = [setting.partition("=")[0] for setting in settings]
    yield from (f"no input {name}" for name in names if name.islower() and name not in known)


def faults_of_span(span, page):
    """A span may leave out `pinfold` and the group, or be only a flag."""
    if not (words := synopsis(span)) or words[0] in ("pinfold", "make"):
        return faults(words) if words else []
    system = page.path.stem.partition("-")[0]
    near = [p for p in TREE if system not in GROUPS or not GROUPS.keys() & p or system in p]
    if re.match(r"--[a-z]", span):
        readings = [[*path, *words] for path in near if words[0] in options(path)]
        if not readings:
            return [f"no command here has {words[0]}"]
    elif any(word.startswith("--") for word in words):
        readings = [[*path, *words[1:]] for path in near if path[-1] == words[0]]
    else:
        return []
    return min(map(faults, readings), key=len, default=[])


def rows_of_commands(page):
    """The calls that a page's tables stand for, where the first heading names a command."""
    for heading, rows in page.tables:
        if start := re.search(r"`(pinfold(?: [\w-]+)*)`", heading):
            for first, *_ in rows:
                yield from ([*start[1].split(), *synopsis(span)] for span in first)


def faults_of_options(page):
    """In a group's table, a flag that stands alone in a row belongs to a command of that row."""
    for heading, rows in page.tables:
        group = heading.strip("`").split()
        for first, *others in rows if tuple(group) in TREE.keys() - LEAVES else ():
            paths = [path for span in first for path, _ in named([*group, *synopsis(span)])]
            known = {flag for path in paths if path in TREE for flag in options(path)}
            for flag in (span.split()[0] for cell in others for span in cell):
                if flag.startswith("--") and flag not in known:
                    yield f"{flag} is not a flag of {first}"
