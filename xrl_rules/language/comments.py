"""Carrying a file's comments, and its unused subtrees, over to the text that is written in its place.

The printer lays a policy out afresh, and a repair or a simplification changes it. So each comment follows the words
of the line that it stood beside or above. Where that line is gone, the comment is kept at the end, with a copy of it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xrl_rules.ir.policy import Remarks
from xrl_rules.language.spelling import RULES_HEADING, STAMP

REACH = 200  # how many lines away from its expected place a changed line is looked for

_QUOTE = r"""`(?:[^`\\\n]|\\.)*+`|"(?:[^"\\\n]|\\.)*+\""""
_CODE = re.compile(rf"""(?:[^#`"\n]++|{_QUOTE})*+""")
_WORD = re.compile(rf"{_QUOTE}|(?P<number>(?:\d*\.)?\d+(?:[eE][+-]?\d+)?)|\w+|[<>=!]=|[<>]")
_BRACE = re.compile(rf"{_QUOTE}|#.*|([{{}}])")
_CLAUSE_END = re.compile(r";|(?<=\})\s*(?=else\b|elif\b)", re.IGNORECASE)
_GENERATED = re.compile(rf"(?:# {STAMP} [0-9a-f]{{64}}|# rule \d+|{re.escape(RULES_HEADING)})\s*(?=#|$)")
_LAYOUT_WORDS = {"if", "elif", "else", "when", "then", "action", "and"}  # rule text and trees differ in these

Words = tuple[str, ...]


class _Line(NamedTuple):
    code: str
    comment: str


def remarks_of(text: str, unused_subtrees: Sequence[int]) -> Remarks:
    """What a policy's text holds besides the policy. Each unused subtree is given by the offset of its name."""
    subtrees = []
    for start in unused_subtrees:
        lines = text[start : _block_end(text, start)].split("\n")
        indented = (line[: len(line) - len(line.lstrip())] + _split(line).code for line in lines)
        subtrees.append("subtree " + "\n".join(line for line in indented if line.strip()))
    has_comments = any(_split(line).comment for line in text.split("\n") if "#" in line)
    return Remarks(text if has_comments else "", tuple(subtrees))


def with_remarks(text: str, remarks: Remarks) -> str:
    """The text of a policy, with the remarks of the text that it was read from."""
    text = "\n".join([text, *(f"{subtree}\n" for subtree in remarks.unused_subtrees)])
    return _with_comments(text, remarks.commented_text) if remarks.commented_text else text


def _block_end(text: str, start: int) -> int:
    depth = 0
    for found in _BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1, None: 0}[found[1]]
        if found[1] and not depth:
            return found.end()
    return len(text)


def _with_comments(text: str, original: str) -> str:
    old_lines, lines = list(map(_split, original.split("\n"))), text.removesuffix("\n").split("\n")
    finder = _Finder(lines, old_lines)
    above: defaultdict[int, list[str]] = defaultdict(list)
    beside: defaultdict[int, list[str]] = defaultdict(list)
    at_the_end: list[str] = []
    waiting: list[str] = []  # comments on lines of their own, which are about the code that follows
    for code, comment in old_lines:
        if not code:
            waiting += [comment] if comment else []
            continue
        first, last = finder.places(code, is_needed=bool(waiting or comment))
        lost = []
        if first is None:
            lost += waiting
        else:
            above[first] += waiting
        if comment and last is None:
            lost.append(comment)
        elif comment and last is not None:
            beside[last].append(comment)
        if lost:
            at_the_end += [f"# About a line that has been rewritten: {code}", *lost]
        waiting = []
    closing = [*at_the_end, *waiting]
    return "\n".join([*_merged(lines, above, beside), *(["", *closing] if closing else []), ""])


def _merged(lines: list[str], above: dict[int, list[str]], beside: dict[int, list[str]]) -> Iterator[str]:
    for at, line in enumerate(lines):
        indent = line[: len(line) - len(line.lstrip())]
        yield from (indent + comment for comment in above.get(at, ()))
        yield "  ".join([line, *beside.get(at, ())])


def _split(line: str) -> _Line:
    """The line's code and its comment, without what an export put there."""
    code = _CODE.match(line)
    assert code is not None
    comment = line[code.end() :].strip()
    generated = _GENERATED.match(comment)
    return _Line(code[0].strip(), comment[generated.end() :] if generated else comment)


def _words(code: str) -> Words:
    """The words of some code, whatever their case and quotes, and however a number is written."""
    words = (repr(float(found["number"])) if found["number"] else found[0] for found in _WORD.finditer(code))
    return tuple(word.strip('`"').lower() for word in words) or (code.strip(),)


def _clauses(code: str) -> list[Words]:
    """The parts of a line that the printer would put on lines of their own."""
    return [_words(clause) for clause in _CLAUSE_END.split(code) if clause.strip()] or [_words(code)]


class _Finder:
    """Finds the new line for each old one. It has to be asked about all the old lines, in order."""

    def __init__(self, lines: list[str], old_lines: list[_Line]) -> None:
        self._lines = [_words(_split(line).code) for line in lines]
        self._places: defaultdict[Words, list[int]] = defaultdict(list)
        for at, words in enumerate(self._lines):
            self._places[words].append(at)
        self._old_counts = Counter(words for line in old_lines if line.code for words in _clauses(line.code))
        self._seen: Counter[Words] = Counter()
        self._expected = 0

    def places(self, code: str, is_needed: bool) -> tuple[int | None, int | None]:
        """The new lines for the start and for the end of an old line. Unless they are needed, no search is made."""
        found = [self._place(words, is_needed) for words in _clauses(code)]
        return found[0], found[-1]

    def _place(self, words: Words, is_needed: bool) -> int | None:
        same = self._places.get(words, [])
        self._seen[words] += 1
        if len(same) == self._old_counts[words]:
            place: int | None = same[self._seen[words] - 1]
        else:
            place = self._most_alike(words) if is_needed else None
        self._expected = self._expected + 1 if place is None else place + 1
        return place

    def _most_alike(self, words: Words) -> int | None:
        """The nearest line that has all these words, or failing that one with several of them and no others."""
        wanted = set(words) - _LAYOUT_WORDS
        expected = min(self._expected, len(self._lines))
        nearby = range(max(expected - REACH, 0), min(expected + REACH, len(self._lines)))
        ranked = []
        for at in nearby:
            own = set(self._lines[at]) - _LAYOUT_WORDS
            starts_alike = self._lines[at][0] == words[0] or self._lines[at][:2] == ("prefer", words[0])
            is_joined = at == expected - 1 and self._lines[at][-1] == words[-1]  # to the line before it
            has_grown = wanted <= own and (starts_alike or is_joined or len(wanted) > 1)
            has_shrunk = own <= wanted and len(own) > 2
            if has_grown or has_shrunk:
                ranked.append((not (starts_alike or is_joined), not has_grown, abs(at - expected), at))
        return min(ranked)[-1] if ranked else None
