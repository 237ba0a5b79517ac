import ast

from support import ROOT


def undocumented(node, place):
    if not ast.get_docstring(node):
        yield place
    if not isinstance(node, ast.FunctionDef):
        for child in node.body:
            if isinstance(child, ast.FunctionDef | ast.ClassDef) and not child.name.startswith("_"):
                is_setter = any(ast.unparse(decorator).endswith(".setter") for decorator in child.decorator_list)
                yield from () if is_setter else undocumented(child, f"{place}:{child.name}")


def test_every_public_name_has_a_docstring():
    paths = [*(ROOT / "neurocar_env").rglob("*.py"), *(ROOT / "neurocar_base" / "simd").glob("*.py")]
    assert [name for path in paths for name in undocumented(ast.parse(path.read_bytes()), path.name)] == []
