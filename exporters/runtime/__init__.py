"""The code that exported Python modules run on. It is copied into each export, so that none imports xrl_rules.

Everything after a module's imports is copied as it stands, so any change here changes the text of the exports. The
copies share one namespace. `codegen.python_source.runtime_source` says what these modules may import.
"""
