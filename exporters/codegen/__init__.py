"""The "python" and "c" exports, which print a policy's lowered `Program` as source code.

1. `control_flow` turns the program into a graph of two-way forks, whose conditions are defined in `guards`.
2. `structure` turns that graph into nested `if` statements.
3. `generator` prints conditions and values, and `python_tick` and `c_tick` print the statements.
4. `python` and `c99` put the whole file together.
"""
