"""The C export, built by the system's compiler and ticked from Python."""

import ctypes
import math
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory
from typing import Any

from xrl_rules.errors import InputError, UnsupportedError, XrlError
from xrl_rules.exporters.codegen.c99 import CCoder
from xrl_rules.ir.policy import Label, Policy, require_policy
from xrl_rules.lowering.program import STOPS, Status, code_of
from xrl_rules.runner.journal import outcome_of
from xrl_rules.runner.memory import Callback, key_reader
from xrl_rules.runner.observations import Observation, Row, encode
from xrl_rules.runner.splitmix import MASK
from xrl_rules.testing.inputs.steps import given

FLAGS = ("-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror")
OPTIMIZED_BELOW = 500_000  # characters: optimizing one huge function takes minutes

_LAYOUT = """
const size_t layout[] = {sizeof(${p}_state), $keys};
"""
_Ask = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)
_Now = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p)


class _Hooks(ctypes.Structure):
    _fields_ = (("context", ctypes.c_void_p), ("tick", _Ask), ("halt", _Ask), ("now", _Now), ("expired", _Ask))


class _Result(ctypes.Structure):
    _fields_ = (("status", ctypes.c_int), ("action", ctypes.c_int), ("refused", ctypes.c_char_p))


def build(source: str, *flags: str) -> ctypes.CDLL:
    """A shared library from C text. The compiler is `$CC`, or else `cc`."""
    compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
    if not shutil.which(compiler[0]):
        raise UnsupportedError(f"this needs a C compiler, and '{compiler[0]}' was not found; install one, or set CC")
    with TemporaryDirectory() as folder:
        Path(folder, "policy.c").write_text(source, encoding="utf-8")
        command = [*compiler, *flags, "-shared", "-fPIC", "policy.c", "-o", "policy.so"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise XrlError(f"{shlex.join(command)} failed:\n{done.stderr[:2000].strip()}")
        try:
            return ctypes.CDLL(str(Path(folder, "policy.so")))
        except OSError as error:
            raise UnsupportedError(
                f"this machine cannot load what {shlex.join(command)} built ({error}); "
                "use a compiler for this machine, and test a build for another with the test vectors"
            ) from None


class CompiledC:
    """The policy's C export, with the `tick`, `reset`, `status`, `blackboard` and `clock` of the Python export."""

    def __init__(self, policy: Policy, seed: int = 0, stream: int = 0, *, flags: tuple[str, ...] = ()) -> None:
        require_policy(policy)
        self.policy, self._coder = policy, (coder := CCoder(policy))
        self._key_reader = key_reader(policy)
        source, p = coder.file(), coder.prefix
        layout = Template(_LAYOUT).substitute(p=p, keys=f"offsetof({p}_state, keys)" if coder.key_at else 0)
        self.flags = (*FLAGS, "-O2" if len(source) < OPTIMIZED_BELOW else "-O0", *flags)
        library = build(source + layout, *self.flags)
        size, offset = (ctypes.c_size_t * 2).in_dll(library, "layout")
        self._state = (ctypes.c_double * (size // 8 + 1))()
        self._keys = (ctypes.c_double * len(coder.key_at)).from_buffer(self._state, offset)
        self._tick, self._reset = library[f"{p}_tick"], library[f"{p}_reset"]
        self._tick.restype = _Result
        library[f"{p}_start"](self._state, ctypes.c_uint64(seed & MASK), ctypes.c_uint64(stream & MASK))
        self.clock = time.monotonic
        always = None, _Ask(self._call), _Ask(self._halt), _Now(lambda _: self.clock())
        self._with_clock, self._with_timers = _Hooks(*always), _Hooks(*always, _Ask(self._expired))
        self._tasks, self._timers = list(coder.task_ids), list(coder.timer_ids)
        self.status: Status | None = None
        self.blackboard: dict[str, Any] = {}
        self._stored = [math.nan] * len(self._keys)
        self._fetch_keys()

    def reset(self) -> None:
        self._reset(self._state)
        self._stored = [math.nan] * len(self._keys)
        self._fetch_keys()

    def tick(
        self, observation: Observation = None, tasks: Callback = None, halts: Callback = None, timers: Callback = None
    ) -> Label | None:
        features, self._callbacks = self.policy.features, (tasks, halts, timers)
        row = Row(features, {} if observation is None else observation)
        present = [not row.by_name or feature.name in row.observation for feature in features]
        blackboard, state = dict(self.blackboard), bytes(self._state)
        self.blackboard |= {features[at].name: row.given(at) for at in self._coder.key_at if present[at]}
        inputs = [row[at] if present[at] else math.inf for at in self._coder.input_at]
        self._store_keys()
        self._error: BaseException | None = None
        hooks = self._with_timers if timers else self._with_clock
        result = self._tick(self._state, (ctypes.c_double * len(inputs))(*inputs), ctypes.byref(hooks))
        if self._error and result.refused is None:  # C cannot hear that a halt or a timer raised
            ctypes.memmove(self._state, state, len(state))
        if self._error or result.refused is not None:
            self.blackboard.clear()
            self.blackboard |= blackboard
            raise self._error or InputError(f"the C export refused '{result.refused.decode()}'")
        self._fetch_keys()
        self.status = STOPS[result.status].status
        return self.policy.label(result.action)

    def _fetch_keys(self) -> None:
        """Those that C has changed. The others keep the value that they were given, which may say more."""
        keys = [self.policy.features[at] for at in self._coder.key_at]
        held = {
            (key.name, stored): self.blackboard.get(key.name) for key, stored in zip(keys, self._stored, strict=True)
        }
        for key, number, stored in zip(keys, self._keys, self._stored, strict=True):
            if math.isnan(number):
                self.blackboard.pop(key.name, None)
            elif number != stored:
                copied = (held[peer, number] for peer in self._key_reader.peers(key.name) if (peer, number) in held)
                self.blackboard[key.name] = next(copied, given(key, number))

    def _store_keys(self) -> None:
        keys = (self.policy.features[at] for at in self._coder.key_at)
        read, blackboard = self._key_reader.read, self.blackboard
        self._stored = [encode(key, read(key.name, blackboard.get(key.name), blackboard)) for key in keys]
        self._keys[:] = [*self._stored]

    def _outside(self, which: int, name: str) -> Any:
        """An exception cannot pass through C, so it waits until the tick is over."""
        self._fetch_keys()
        try:
            return (callback := self._callbacks[which]) and callback(name)
        except BaseException as error:
            self._error = self._error or error
            return None
        finally:
            self._store_keys()

    def _call(self, _: int, task: int) -> int:
        outcome = None if self._error else outcome_of(self._outside(0, self._tasks[task]))
        return -1 if outcome is None else code_of(outcome)

    def _halt(self, _: int, task: int) -> int:
        self._outside(1, self._tasks[task])
        return 0

    def _expired(self, _: int, timer: int) -> int:
        return bool(self._outside(2, self._timers[timer]))
