"""Contracts: a task's preconditions, which decide whether a new input is fair."""

import ast
import textwrap

from harness.execution.syntax import find_function, parse
from harness.execution.tasks import CodeTask


def guarded(task: CodeTask) -> str:
    """The reference solution, with the contract at the start of the entry point."""
    if not task.contract.strip():
        return task.reference
    checks = parse(f"if True:\n{textwrap.indent(task.contract, ' ')}")
    if isinstance(checks, SyntaxError):
        raise ValueError(f"the contract is not valid Python ({checks.msg}).")
    tree = ast.parse(task.reference)
    if (function := find_function(tree, task.entry_point)) is None:
        raise ValueError(f"the contract needs a 'def {task.entry_point}' in the solution to go into.")
    assert isinstance(checks.body[0], ast.If)
    function.body[:0] = checks.body[0].body
    return ast.unparse(tree)
