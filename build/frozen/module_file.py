"""Write modules.bin, which start.py reads.

The file is four bytes of length, a marshalled head of that length, then a body of marshalled
groups, each a dict of modules' code. An index is one text, which is quicker to read back than a
dict, with a line for each module: its name, and its group's offset in the body and size. The head
holds the index of brake's own modules and the place of the others', which a hook seldom needs.
"""

import __future__

import ast
import marshal
from collections.abc import Iterator
from pathlib import Path

OWN = ("brake", "lean_os", "__future__")
"""Importing a module of any other package ends the short cuts of start.py."""
_GROUPS = (
    "__main__ hooks.main",
    "gate.check hooks.cut_short hooks.tamper hooks.unseen limits.ceilings limits.repeats",
    "limits.branch limits.periods state.sweep",
    "limits.extra_usage limits.plan",
)
"""Modules that a hook needs together. Stored as one, with what they always import, they take a
quarter less time to read back."""
_TYPES_ARE_FOR_CHECKING = b"\nTYPE_CHECKING = False"


class _WithoutTypes(ast.NodeTransformer):
    """What only people and the type checker read is a fifth of a module's time to load."""

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        if ast.unparse(node.test) == "TYPE_CHECKING":
            return node.orelse or ast.copy_location(ast.Pass(), node)
        return self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if node.module == "__future__" else node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        is_docstring = isinstance(node.value, ast.Constant)
        return ast.copy_location(ast.Pass(), node) if is_docstring else node

    def visit_Module(self, node: ast.Module) -> ast.AST:
        for at, each in enumerate(node.body):
            if isinstance(each, ast.AnnAssign) and each.value:
                node.body[at] = ast.copy_location(ast.Assign([each.target], each.value), each)
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node


def write_module_file(target: Path, sources: dict[str, str]) -> None:
    """`sources` maps each module to its file, or a namespace package to "-"."""
    body = bytearray()

    def append(value: object) -> tuple[int, int]:
        data = marshal.dumps(value)  # type: ignore[arg-type]
        body.extend(data)
        return len(body) - len(data), len(data)

    lines: dict[str, str] = {}
    together = [
        {name for first in group.split() for name in _always_imported(f"brake.{first}", sources)}
        for group in _GROUPS
    ]
    for names in (*together, *({name} for name in sorted(sources))):
        if new := sorted(names - lines.keys()):
            group = {name: _compile(name, sources[name], names in together) for name in new}
            offset, size = append(group)
            lines |= {name: f"{name} {offset} {size}\n" for name in group}
    own = "".join(line for name, line in lines.items() if _is_own(name))
    others = "".join(line for name, line in lines.items() if not _is_own(name))
    head = marshal.dumps(("\n" + own, append(others)))
    target.write_bytes(len(head).to_bytes(4, "little") + head + body)


def _always_imported(name: str, sources: dict[str, str]) -> Iterator[str]:
    if name in sources and name.partition(".")[0] == "brake":
        yield name
        if package := name.rpartition(".")[0]:
            yield from _always_imported(package, sources)
        for node in ast.parse(Path(sources[name]).read_bytes()).body:
            if isinstance(node, ast.ImportFrom):
                for each in (node.module, *(f"{node.module}.{n.name}" for n in node.names)):
                    yield from _always_imported(str(each), sources)


def _compile(name: str, source: str, is_grouped: bool) -> object:
    is_package = source == "-" or Path(source).stem == "__init__"
    filename = name.replace(".", "/") + ("/__init__.py" if is_package else ".py")
    text = b"" if source == "-" else Path(source).read_bytes()
    tree, flags = ast.parse(text, filename), 0
    if is_grouped or (_is_own(name) and _TYPES_ARE_FOR_CHECKING in text):
        tree, flags = _WithoutTypes().visit(tree), __future__.annotations.compiler_flag
    return compile(tree, filename, "exec", flags, dont_inherit=True)


def _is_own(name: str) -> bool:
    return name.partition(".")[0] in OWN
