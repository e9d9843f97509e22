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

_SEARCH_DISTANCE = 200  # how many lines away from its expected place a changed line is looked for

_QUOTE = r"""`(?:[^`\\\n]|\\.)*+`|"(?:[^"\\\n]|\\.)*+\""""
_CODE = re.compile(rf"""(?:[^#`"\n]++|{_QUOTE})*+""")
_WORD = re.compile(rf"{_QUOTE}|(?P<number>(?:\d*\.)?\d+(?:[eE][+-]?\d+)?)|\w+|[<>=!]=|[<>]")
_BRACE = re.compile(rf"{_QUOTE}|#.*|([{{}}])")
_CLAUSE_END = re.compile(r";|(?<=\})\s*(?=else\b|elif\b)", re.IGNORECASE)
_GENERATED = re.compile(rf"(?:# {STAMP} [0-9a-f]{{64}}|# rule \d+|{re.escape(RULES_HEADING)})\s*(?=#|$)")
_LAYOUT_WORDS = {"if", "elif", "else", "when", "then", "action", "and"}  # rule text and trees differ in these

Words = tuple[str, ...]
"""The words of a line of code, in a form that does not depend on how the line was laid out."""


class _Line(NamedTuple):
    code: str
    comment: str


def find_remarks(text: str, unused_subtrees: Sequence[int]) -> Remarks:
    """The comments and unused subtrees of a policy's text. `unused_subtrees` has the offset of each one's name."""
    subtrees = []
    for start in unused_subtrees:
        lines = text[start : _block_end(text, start)].split("\n")
        without_comments = (_indent_of(line) + _split(line).code for line in lines)
        subtrees.append("subtree " + "\n".join(line for line in without_comments if line.strip()))
    has_comments = any(_split(line).comment for line in text.split("\n") if "#" in line)
    return Remarks(text if has_comments else "", tuple(subtrees))


def with_remarks(text: str, remarks: Remarks) -> str:
    """The newly printed text of a policy, with the comments and unused subtrees of its original text put back."""
    text = "\n".join([text, *(f"{subtree}\n" for subtree in remarks.unused_subtrees)])
    return _with_comments(text, remarks.commented_text) if remarks.commented_text else text


def _indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _block_end(text: str, start: int) -> int:
    """The offset just after the `}` that closes the first block from `start` on."""
    depth = 0
    for found in _BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1, None: 0}[found[1]]
        if found[1] and not depth:
            return found.end()
    return len(text)


def _with_comments(text: str, original: str) -> str:
    """The text with each comment of the original above or beside the line that it is about, or else at the end."""
    old_lines = [_split(line) for line in original.split("\n")]
    lines = text.removesuffix("\n").split("\n")
    matcher = _LineMatcher(lines, old_lines)
    above: defaultdict[int, list[str]] = defaultdict(list)
    beside: defaultdict[int, list[str]] = defaultdict(list)
    at_the_end: list[str] = []
    waiting: list[str] = []  # comments on lines of their own, which are about the code that follows
    for code, comment in old_lines:
        if not code:
            if comment:
                waiting.append(comment)
            continue
        first, last = matcher.match(code, is_needed=bool(waiting or comment))
        lost = []
        if first is None:
            lost += waiting
        else:
            above[first] += waiting
        if comment:
            destination = lost if last is None else beside[last]
            destination.append(comment)
        if lost:
            at_the_end += [f"# About a line that has been rewritten: {code}", *lost]
        waiting = []
    result = list(_insert_comments(lines, above, beside))
    if at_the_end or waiting:
        result += ["", *at_the_end, *waiting]
    return "\n".join(result) + "\n"


def _insert_comments(lines: list[str], above: dict[int, list[str]], beside: dict[int, list[str]]) -> Iterator[str]:
    for number, line in enumerate(lines):
        for comment in above.get(number, ()):
            yield _indent_of(line) + comment
        yield "  ".join([line, *beside.get(number, ())])


def _split(line: str) -> _Line:
    """Split a line into its code and its comment. What an export generated, such as `# rule 3`, is dropped."""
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


class _LineMatcher:
    """Finds the line of a new text that stands for each line of the old text. Ask it about all old lines, in order."""

    def __init__(self, lines: list[str], old_lines: list[_Line]) -> None:
        self._lines = [_words(_split(line).code) for line in lines]
        self._line_numbers: defaultdict[Words, list[int]] = defaultdict(list)
        for number, words in enumerate(self._lines):
            self._line_numbers[words].append(number)
        self._old_counts = Counter(words for line in old_lines if line.code for words in _clauses(line.code))
        self._seen: Counter[Words] = Counter()
        self._expected = 0  # the line after the one that matched last

    def match(self, code: str, is_needed: bool) -> tuple[int | None, int | None]:
        """The numbers of the new lines for the start and for the end of an old line, or None where there is none.

        Lines that have changed are searched for only if the answer `is_needed`.
        """
        numbers = [self._match_clause(words, is_needed) for words in _clauses(code)]
        return numbers[0], numbers[-1]

    def _match_clause(self, words: Words, is_needed: bool) -> int | None:
        equal_lines = self._line_numbers.get(words, [])
        self._seen[words] += 1
        number = None
        if len(equal_lines) == self._old_counts[words]:
            number = equal_lines[self._seen[words] - 1]
        elif is_needed:
            number = self._most_alike(words)
        self._expected = self._expected + 1 if number is None else number + 1
        return number

    def _most_alike(self, words: Words) -> int | None:
        """The nearest line that has all these words, or failing that one with several of them and no others."""
        wanted = set(words) - _LAYOUT_WORDS
        expected = min(self._expected, len(self._lines))
        nearby = range(max(expected - _SEARCH_DISTANCE, 0), min(expected + _SEARCH_DISTANCE, len(self._lines)))
        ranked = []
        for number in nearby:
            line = self._lines[number]
            present = set(line) - _LAYOUT_WORDS
            starts_alike = line[0] == words[0] or line[:2] == ("prefer", words[0])
            joins_previous_line = number == expected - 1 and line[-1] == words[-1]
            is_aligned = starts_alike or joins_previous_line
            has_grown = wanted <= present and (is_aligned or len(wanted) > 1)
            has_shrunk = present <= wanted and len(present) > 2
            if has_grown or has_shrunk:
                ranked.append((not is_aligned, not has_grown, abs(number - expected), number))
        return min(ranked)[-1] if ranked else None
