"""The exit statuses of the `xrl` command."""

DONE = 0  # also: all proved, or equivalent
REFUTED = 1  # also: the policies differ, or lint found something
BAD_INPUT = 2  # also: bad usage, not enough memory, or output that cannot be written
UNDECIDED = 3  # nothing is refuted, but something is bounded, unknown or vacuous
INTERNAL_ERROR = 70
INTERRUPTED = 130  # what a shell reports after Ctrl-C
CLOSED_PIPE = 141  # what a shell reports for any program whose reader has gone
