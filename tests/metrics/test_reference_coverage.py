import ast
import json

from tests.support import ROOT


def test_every_kind_of_reference_value_is_claimed_by_a_test():
    cases = json.loads((ROOT / "tests/expected/helm_metrics.json").read_text(encoding="utf-8"))
    claimed = {
        argument.value
        for path in (ROOT / "tests").rglob("test_*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"), path))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "helm_cases"
        for argument in node.args
        if isinstance(argument, ast.Constant)
    }
    assert {case["metric"] for case in cases} - claimed == set()
