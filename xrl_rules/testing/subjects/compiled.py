"""The C export, built by the system's compiler and ticked from Python."""

import ctypes
import math
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from xrl_rules.errors import InputError, UnsupportedError, XrlError
from xrl_rules.exporters.codegen.c99 import CFileGenerator
from xrl_rules.ir.policy import Label, Policy, require_policy
from xrl_rules.lowering.program import STOPS, Status, code_of
from xrl_rules.runner.journal import outcome_of
from xrl_rules.runner.memory import Callback, key_reader
from xrl_rules.runner.observations import Observation, Row, encode
from xrl_rules.runner.splitmix import MASK
from xrl_rules.testing.inputs.stimuli import user_value

FLAGS = ("-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror")
OPTIMIZED_BELOW = 500_000  # characters: optimizing one huge function takes minutes

_NO_OUTCOME = -1  # from a task, this makes the C code refuse the tick
_IndexHook = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)  # takes the number of a task or a timer
_ClockHook = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p)


class _Hooks(ctypes.Structure):
    """The export's struct of callbacks."""

    _fields_ = (
        ("context", ctypes.c_void_p),
        ("tick", _IndexHook),
        ("halt", _IndexHook),
        ("now", _ClockHook),
        ("expired", _IndexHook),
    )


class _Result(ctypes.Structure):
    """The struct that the export's tick returns."""

    _fields_ = (("status", ctypes.c_int), ("action", ctypes.c_int), ("refused", ctypes.c_char_p))


def compile_library(source: str, *flags: str) -> ctypes.CDLL:
    """Compile C source to a shared library, and load it. The compiler is `$CC`, or else `cc`.

    Raises `XrlError` if the compiler fails, and `UnsupportedError` if there is none or its output cannot be loaded.
    """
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
    """The policy's C export, compiled and loaded, to be ticked from Python like the Python export.

    It has the same `tick`, `reset`, `status`, `blackboard` and `clock`. `seed` and `stream` fix the random draws, and
    `flags` are added to the compiler's. Raises `UnsupportedError` if there is no C compiler.

    >>> import xrl_rules as xrl
    >>> from xrl_rules.testing import CompiledC
    >>> CompiledC(xrl.load("examples/lift.xrl")).tick({"gap": 2, "door_open": False})
    'up'
    """

    def __init__(self, policy: Policy, seed: int = 0, stream: int = 0, *, flags: tuple[str, ...] = ()) -> None:
        require_policy(policy)
        self.policy = policy
        self.clock = time.monotonic
        self.status: Status | None = None
        self.blackboard: dict[str, Any] = {}

        coder = CFileGenerator(policy)
        source = coder.file()
        self._input_positions = coder.input_slots
        self._key_positions = coder.key_slots
        self._keys = [policy.features[at] for at in coder.key_slots]
        self._key_reader = key_reader(policy)
        self._task_names = list(coder.task_ids)
        self._timer_names = list(coder.timer_ids)

        self.flags = (*FLAGS, "-O2" if len(source) < OPTIMIZED_BELOW else "-O0", *flags)
        library = compile_library(source + _layout_source(coder.prefix, has_keys=bool(self._keys)), *self.flags)
        state_size, keys_offset = (ctypes.c_size_t * 2).in_dll(library, "layout")
        self._c_state = (ctypes.c_double * (state_size // 8 + 1))()  # doubles, for their alignment
        self._c_keys = (ctypes.c_double * len(self._keys)).from_buffer(self._c_state, keys_offset)
        self._c_reset = library[f"{coder.prefix}_reset"]
        self._c_tick = library[f"{coder.prefix}_tick"]
        self._c_tick.restype = _Result

        hooks = {
            "tick": _IndexHook(self._call_task),
            "halt": _IndexHook(self._halt_task),
            "now": _ClockHook(lambda _context: self.clock()),
        }
        self._hooks_with_clock = _Hooks(**hooks)
        self._hooks_with_timers = _Hooks(**hooks, expired=_IndexHook(self._has_expired))

        library[f"{coder.prefix}_start"](self._c_state, ctypes.c_uint64(seed & MASK), ctypes.c_uint64(stream & MASK))
        self._fetch_initial_keys()

    def reset(self) -> None:
        """Put the nodes, the variables and the keys back in their initial state."""
        self._c_reset(self._c_state)
        self._fetch_initial_keys()

    def tick(
        self, observation: Observation = None, tasks: Callback = None, halts: Callback = None, timers: Callback = None
    ) -> Label | None:
        """Run one tick, with the arguments of `Runner.tick`, and return the action, or None.

        Raises `InputError` if the C code refuses a value, and passes on what a callback raises. Either way the state
        and the blackboard are then as they were.
        """
        self._tasks = tasks
        self._halts = halts
        self._timers = timers
        self._error: BaseException | None = None
        blackboard_before = dict(self.blackboard)
        state_before = bytes(self._c_state)
        inputs = self._observe(observation)
        hooks = self._hooks_with_timers if timers else self._hooks_with_clock
        result = self._c_tick(self._c_state, (ctypes.c_double * len(inputs))(*inputs), ctypes.byref(hooks))
        if self._error and result.refused is None:  # C is not told when a halt or a timer raises
            ctypes.memmove(self._c_state, state_before, len(state_before))
        if self._error or result.refused is not None:
            self.blackboard.clear()
            self.blackboard |= blackboard_before
            raise self._error or InputError(f"the C export refused '{result.refused.decode()}'")
        self._fetch_keys()
        self.status = STOPS[result.status].status
        return self.policy.label(result.action)

    def _observe(self, observation: Observation) -> list[float]:
        """Store the observation's keys, and return its other inputs. One that is left out gets an invalid value."""
        features = self.policy.features
        row = Row(features, {} if observation is None else observation)
        is_given = [not row.by_name or feature.name in row.observation for feature in features]
        self.blackboard |= {features[at].name: row.given(at) for at in self._key_positions if is_given[at]}
        inputs = [row[at] if is_given[at] else math.inf for at in self._input_positions]
        self._store_keys()
        return inputs

    def _store_keys(self) -> None:
        """Copy the keys from the blackboard to the C state."""
        values = (self._key_reader.read(key.name, self.blackboard.get(key.name), self.blackboard) for key in self._keys)
        self._stored = [encode(key, value) for key, value in zip(self._keys, values, strict=True)]
        self._c_keys[:] = [*self._stored]

    def _fetch_initial_keys(self) -> None:
        self._stored = [math.nan] * len(self._keys)
        self._fetch_keys()

    def _fetch_keys(self) -> None:
        """Copy the keys that C has changed to the blackboard.

        A value on the blackboard may say more than its number in C, as a text that is none of the members does. So
        the other keys are left alone, and a key that C has copied from another gets that one's value.
        """
        value_by_number = {
            (key.name, stored): self.blackboard.get(key.name)
            for key, stored in zip(self._keys, self._stored, strict=True)
        }
        for key, number, stored in zip(self._keys, self._c_keys, self._stored, strict=True):
            if math.isnan(number):
                self.blackboard.pop(key.name, None)
            elif number != stored:
                sources = [peer for peer in self._key_reader.peers(key.name) if (peer, number) in value_by_number]
                self.blackboard[key.name] = value_by_number[sources[0], number] if sources else user_value(key, number)

    def _call_back(self, callback: Callback, name: str) -> Any:
        """Call Python from C, with the keys up to date. An exception cannot pass through C, so it is kept for later."""
        self._fetch_keys()
        try:
            return callback(name) if callback else None
        except BaseException as error:
            self._error = self._error or error
            return None
        finally:
            self._store_keys()

    def _call_task(self, _context: int, task: int) -> int:
        if self._error:
            return _NO_OUTCOME
        outcome = outcome_of(self._call_back(self._tasks, self._task_names[task]))
        return _NO_OUTCOME if outcome is None else code_of(outcome)

    def _halt_task(self, _context: int, task: int) -> int:
        self._call_back(self._halts, self._task_names[task])
        return 0

    def _has_expired(self, _context: int, timer: int) -> int:
        return bool(self._call_back(self._timers, self._timer_names[timer]))


def _layout_source(prefix: str, *, has_keys: bool) -> str:
    """Return C source that publishes the size of the export's state, and where in it the keys are."""
    keys_offset = f"offsetof({prefix}_state, keys)" if has_keys else "0"
    return f"\nconst size_t layout[] = {{sizeof({prefix}_state), {keys_offset}}};\n"
