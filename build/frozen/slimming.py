"""Leave out of a hook's modules what only readers and type checkers use: it takes time to load."""

import ast

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_HOOK_IMPORTS = {"__future__", "brake", "os", "sys", "time"}


def slimmed(source: bytes) -> ast.Module:
    """Drop docstrings, annotations and imports for typing, unless a library may read them."""
    module = ast.parse(source)
    if not all(_imported_by(node) <= _HOOK_IMPORTS for node in module.body):
        return module
    module.body = [node for node in module.body if _imported_by(node) != {"__future__"}]
    slim: ast.Module = ast.fix_missing_locations(_Slimmer().visit(module))
    return slim


def _imported_by(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.ImportFrom):
        return {(node.module or "brake").partition(".")[0]}
    return {alias.name for alias in node.names} if isinstance(node, ast.Import) else set()


class _Slimmer(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        return ast.Pass() if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> ast.AST:
        if ast.unparse(node.test) == "TYPE_CHECKING" and not node.orelse:
            return ast.Pass()
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        assignment = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return ast.copy_location(assignment, node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: _Function) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    visit_AsyncFunctionDef = visit_FunctionDef
