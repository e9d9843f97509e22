"""Compiled functions keep to parts of NumPy whose cached code cannot be mixed up, as `kernel` explains."""

import ast
import subprocess
import sys
from pathlib import Path

import xrl_rules

# Before adding a function, see in numba's source that no other one here is made by the same factory.
ALLOWED = {
    *("array", "empty", "full", "ones", "zeros", "float64", "int32", "int64", "intp", "uint8", "uint32", "uint64"),
    *("flatnonzero", "floor", "nanmax", "nanmean", "nanstd", "ndindex", "searchsorted", "sign"),
}


def compiled_functions():
    for path in Path(xrl_rules.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.FunctionDef) and {"kernel", "inlined"} & set(map(ast.unparse, node.decorator_list)):
                yield node


def test_kernels_call_no_twins_of_numpy():
    calls = [node for function in compiled_functions() for node in ast.walk(function) if isinstance(node, ast.Call)]
    used = {ast.unparse(call.func).removeprefix("np.") for call in calls if ast.unparse(call.func).startswith("np.")}
    assert "zeros" in used and used <= ALLOWED, used - ALLOWED
    assert not any(keyword.arg == "side" for call in calls for keyword in call.keywords), "searchsorted has a twin too"


def test_a_kernel_follows_a_change_to_a_function_that_it_imports(tmp_path):
    (tmp_path / "outer.py").write_text(
        "from inner import answer\nfrom xrl_rules.runner.kernel import kernel\n"
        "@kernel\ndef ask():\n    return answer()\nprint(ask())"
    )
    for number in ("1", "22"):
        (tmp_path / "inner.py").write_text(
            "from xrl_rules.runner.kernel import inlined\n"
            f"@inlined\ndef answer():\n    return {number}\nanswer.__module__ = 'xrl_rules.inner'"
        )
        done = subprocess.run([sys.executable, "outer.py"], cwd=tmp_path, capture_output=True, text=True)
        assert done.stdout.strip() == number, done.stderr
