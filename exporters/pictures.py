"""Running Graphviz to turn DOT text into an SVG or PNG picture."""

import shutil
import subprocess

from xrl_rules.errors import LimitError, UnsupportedError, XrlError

TIMEOUT = 60  # seconds


def render(dot_text: str, format: str) -> bytes:
    """Return the "svg" or "png" picture of a graph, drawn by the system's `dot` program or else by pygraphviz.

    Raises UnsupportedError if neither is installed, LimitError if `dot` takes too long, and XrlError if it fails.
    """
    program = shutil.which("dot")
    if program is None:
        return _render_with_pygraphviz(dot_text, format)
    try:
        done = subprocess.run([program, f"-T{format}"], input=dot_text.encode(), capture_output=True, timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        raise LimitError(f"Graphviz took over {TIMEOUT} s; draw fewer nodes with --max-nodes") from None
    if done.returncode:
        raise XrlError(f"Graphviz failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _render_with_pygraphviz(dot_text: str, format: str) -> bytes:
    try:
        import pygraphviz
    except ImportError:
        raise UnsupportedError(
            f"{format.upper()} needs Graphviz: install it (apt install graphviz, brew install graphviz), "
            "or pip install pygraphviz. A .dot file needs neither"
        ) from None
    return bytes(pygraphviz.AGraph(string=dot_text).draw(format=format, prog="dot"))
