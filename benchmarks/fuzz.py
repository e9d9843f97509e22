"""Fuzzes one of the parsers: `python benchmarks/fuzz.py TARGET [--seconds N] [--seed N]`.

The inputs are the project's own examples and exports, changed word by word. One that is accepted, or refused in a new
way, is changed further. A fault is any error but our own, an input that takes seconds, or an accepted one that breaks a
promise. The shortest input of each fault is printed, and the exit status is then 1.
"""

import argparse
import re
import signal
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from random import Random

from fuzz_targets import TARGETS

import xrl_rules as xrl

PATIENCE = 10  # CPU seconds for one input
LONGEST, POOL = 20_000, 3_000
WORD = re.compile(r"\d+\.\d+|\w+|&\w+;|[<>=!:+-]=|\s+|.", re.DOTALL)
ODD = [
    *"0 1 -1 -0 00 0.5 .5 1. 1e3 1e-400 1e39 1e308 1e999 16777217 2147483648 9007199254740993 0x1F 1_0 nan inf".split(),  # noqa: SIM905
    *("9" * 25, "9" * 5000, "x" * 300, "", " ", "\t", "\n", "\r", "\r\n", "\0", "\x0c", "\x85", "\xa0", "\u2028"),
    *(
        "\ufeff",
        "é",
        "e\u0301",
        "İ",
        "ſ",
        "K",
        "²",
        "٣",
        "😀",
        "\\",
        "\\u0000",
        "\\ud800",
        "\\n",
        '""',
        "``",
        "..",
        "/",
    ),
]


class Mutator:
    def __init__(self, random, texts):
        self.random, self.texts = random, texts
        self.words = sorted({word for text in texts for word in WORD.findall(text)})
        self.alike = {}
        for word in self.words:
            self.alike.setdefault(_sort(word), []).append(word)

    def changed(self, text):
        for _ in range(self.random.choice([1, 1, 1, 2, 2, 4])):
            text = self.random.choice([self._word, self._word, self._run, self._line])(text)
        return text[:LONGEST]

    def _word(self, text):
        """Mostly to a word of the same sort, which tends to get past the syntax."""
        words, pick = WORD.findall(text) or [""], self.random.choice
        at = pick([at for at, word in enumerate(words) if not word.isspace()] or [0])
        word = words[at]
        near = [other for other in words if _sort(other) == _sort(word)]
        alike = self.alike.get(_sort(word), near)
        others = (near, near, alike, alike, ODD, self.words, [f"{word} {pick(self.words)}", word + pick(ODD)])
        new = pick(pick([*others, ["", word.swapcase(), word.upper().replace("I", "İ"), f"({word})", f"-{word}"]]))
        new = pick(["{}"] * 8 + ["`{}`", '"{}"', 'b"{}"', "`{}[up]`"]).replace("{}", new)
        everywhere = self.random.random() < 0.3  # a name that is changed in every place still fits its declaration
        return "".join(new if place == at or (everywhere and old == word) else old for place, old in enumerate(words))

    def _run(self, text):
        return self._spliced(text, WORD.findall, 12)

    def _line(self, text):
        return self._spliced(text, lambda whole: whole.splitlines(keepends=True), 3)

    def _spliced(self, text, split, longest):
        """Drops, repeats or replaces a few pieces in a row, or brings some in from another text."""
        random, pieces = self.random, split(text)
        donor = split(random.choice([text, random.choice(self.texts)]))
        at, source, length = random.randint(0, len(pieces)), random.randint(0, len(donor)), random.randint(1, longest)
        own, other = pieces[at : at + length], donor[source : source + random.randint(1, longest)]
        pieces[at : at + length] = random.choice([[], other, other + own, own * random.choice([2, 2, 3, 99, 600])])
        return "".join(pieces)


def _sort(word):
    return "number" if word[:1].isdigit() else "name" if word[:1].isalpha() else "sign" if word.strip() else "space"


@contextmanager
def impatiently():
    def stop(*_):
        raise RuntimeError(f"still busy after {PATIENCE} s")

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, PATIENCE)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def origin(error):
    """The kind of an error, and the last lines of ours on its way."""
    frames = traceback.walk_tb(error.__traceback__)
    places = [
        f"{Path(f.f_code.co_filename).name}:{line}" for f, line in frames if "-packages" not in f.f_code.co_filename
    ]
    return type(error).__name__, *places[-2:]


def fuzz(target, seconds, random):
    seeds = list(target.seeds(random))
    mutator, pool = Mutator(random, [text for files in seeds for text in files]), list(seeds)
    tried, accepted, refusals, faults, end = 0, 0, set(), {}, time.process_time() + seconds
    while time.process_time() < end:
        files = list(random.choice(random.choice([seeds, pool, pool])))
        at, tried = random.choice([-1, random.randrange(len(files))]), tried + 1
        files[at] = mutator.changed(files[at])
        try:
            with impatiently():
                target.check(*files)
            accepted, keep = accepted + 1, len(files[at]) < LONGEST // 4
        except xrl.XrlError as error:
            keep = origin(error) not in refusals
            refusals.add(origin(error))
        except Exception as error:
            keep, report = False, f"{files!r}\n{traceback.format_exc(limit=-4)[-2000:]}"
            faults[origin(error)] = min(report, faults.get(origin(error), report), key=len)
        if keep:
            pool.append(files)
            with suppress(IndexError):
                pool.pop(random.randrange(POOL) if len(pool) > POOL else POOL)
    print(*faults.values(), sep="\n")
    print(f"{tried:,} inputs, {accepted:,} accepted, {len(refusals)} kinds of refusal, {len(faults)} kinds of fault")
    return len(faults)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("error", RuntimeWarning)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        failed = fuzz(TARGETS[arguments.target], arguments.seconds, Random(arguments.seed))
    sys.exit(bool(failed))
