"""The Lark grammars of the policy language."""
