"""The language of derived columns. Python's parser gives an expression's tree, which is checked and never run."""

import ast
import re
from typing import Annotated

from pydantic import AfterValidator, Field

from coexpo.spec.base import refuse
from coexpo.wording import quoted, suggestion

LENGTH, DEPTH = 5_000, 150
FUNCTIONS: dict[str, tuple[int, int]] = {  # the fewest and the most arguments
    **dict.fromkeys(("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "floor", "ceil"), (1, 1)),
    **dict.fromkeys(("missing", "date", "year", "month"), (1, 1)),
    **dict.fromkeys(("min", "max", "coalesce"), (2, 500)),
    **{"round": (1, 2), "ifelse": (3, 3), "recode": (2, 3), "cut": (2, 2)},
}
SYNONYMS = {"&": " and ", "|": " or ", "!": " not ", "^": "**", "=": "==", "<>": "!=", "&&": " and ", "||": " or "}
WORDS = {"true": "True", "false": "False", "na": "None", "null": "None"} | {w: w for w in ("and", "or", "not", "in")}
TOKEN = re.compile(r"""`[^`]+`|"[^"]*"|'[^']*'|[<>=!]=|<>|&&|\|\||\d[\w.]*|\.\d\w*|[^\W\d][\w.]*|\S""")
NODES = (
    *(ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Call, ast.Name, ast.Constant, ast.Load),
    *(ast.List, ast.Tuple, ast.Dict, ast.And, ast.Or, ast.Not, ast.UAdd, ast.USub, ast.In, ast.NotIn),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)


def parse(expression: str) -> ast.expr:
    """The tree, in which a `Name` is a column's or a function's. Raises SyntaxError for all outside the language."""
    names: list[str] = []

    def python(token: str) -> str:
        if token[0] in "\"'" and token[1:]:
            return repr(token[1:-1])
        if known := SYNONYMS.get(token) or WORDS.get(token.casefold()) or (token in ("if", "else") and token):
            return known
        if token[0].isalpha() or token[0] == "_" or (token[0] == "`" and token[1:]):
            names.append(token.strip("`"))
            return f"_{len(names) - 1}"
        if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE]\d*)?|[<>=!]=|[-+*/%<>()\[\]{},:]", token):
            raise SyntaxError(f"it cannot have {quoted(token)}. Put an unusual name in `backticks`, and text in quotes")
        return token

    try:
        tree = ast.parse(
            TOKEN.sub(lambda token: python(token[0]), " ".join(expression.splitlines())).strip(), "", "eval"
        )
    except (RecursionError, MemoryError, ValueError):
        raise SyntaxError("it is nested too deeply") from None
    level: list[ast.AST] = [tree.body]
    for _ in range(DEPTH):
        for node in level:
            if isinstance(node, ast.Name):
                if not re.fullmatch(r"_\d+", node.id) or int(node.id[1:]) >= len(names):
                    raise SyntaxError("two names have no operator between them")
                node.id = names[int(node.id[1:])]
        if not all(isinstance(node, NODES) for node in level):
            raise SyntaxError("it may have only columns, numbers, text, arithmetic, comparisons and functions")
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise SyntaxError(f"it has more than {DEPTH} steps within each other. Derive it in parts")
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        name = call.func.id if isinstance(call.func, ast.Name) else ""
        if name not in FUNCTIONS:
            raise SyntaxError(f"there is no function {quoted(name)}. {suggestion(name, FUNCTIONS, 'functions')}")
        fewest, most = FUNCTIONS[name]
        if not fewest <= len(call.args) <= most:
            raise SyntaxError(f"{name} takes {fewest}{f' to {most}' * (most > fewest)} values")
    return tree.body


def columns_in(tree: ast.expr) -> list[str]:
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return list(dict.fromkeys(n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and n not in called))


def _valid(expression: str) -> str:
    try:
        parse(expression)
    except SyntaxError as error:
        cause = error.msg.partition(" (detected")[0]
        refuse("invalid_expression", None, f"This expression cannot be read: {cause}{'.' * (cause[-1] not in '.?')}")
    return expression


Expression = Annotated[str, Field(min_length=1, max_length=LENGTH), AfterValidator(_valid)]
