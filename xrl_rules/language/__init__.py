"""The policy language: text to `Policy` and back.

Reading starts in `reader`. A function called `read_...` takes text, and one called `build_...` takes the syntax tree
that the parser has made of the text. Writing starts in `printer`.
"""
