"""An expression's value in every row. Polars computes it, with SQL's rules for missing values."""

import ast
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from coexpo.design.lookup import means, no_level
from coexpo.design.rounding import snapped
from coexpo.numerics.arrays import Floats
from coexpo.table.cells import alphabetical, factor, from_objects, typed
from coexpo.table.column import Column
from coexpo.table.dates import as_days
from coexpo.table.notation import Notation
from coexpo.wording import plain, quoted

Series = pl.Series
OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{ast.Pow: operator.pow, ast.Mod: operator.mod, ast.And: operator.and_, ast.Or: operator.or_},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne},
}
DAY = 86_400_000


class Senseless(ValueError):
    """The expression does not suit its columns."""


class Evaluator:
    """Values are numbers, truths, text or dates. `undefined` marks rows in which a step, such as log(0), had none."""

    def __init__(self, columns: Mapping[str, Column], rows: int, exact: bool) -> None:
        self.columns, self.rows, self.exact = columns, rows, exact
        self.undefined = np.zeros(rows, bool)

    def column(self, tree: ast.expr) -> Column:
        found = self.value(tree)
        if found.dtype == pl.String:
            levels = sorted(found.drop_nulls().unique(), key=alphabetical)
            if isinstance(tree, ast.Call) and getattr(tree.func, "id", "") == "cut":
                levels = [name for name in _ranges(self._cuts(tree.args[1])) if name in levels]
            return factor(found.cast(pl.Enum(levels)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy(), levels)
        if found.dtype == pl.Datetime:
            text = found.dt.to_string("%Y-%m-%d %H:%M:%S").str.strip_suffix(" 00:00:00").to_list()
            cells = from_objects(text)
            return cells if isinstance(cells, Column) else typed(cells.parsed("", Notation()))
        return Column("", "numeric", found.cast(pl.Float64).to_numpy() + 0.0)

    def value(self, node: ast.expr) -> Series:
        match node:
            case ast.Constant(value=value):
                constant = float(min(value, 1e308)) if type(value) is int else value
                return Series([constant]).new_from_index(0, self.rows)
            case ast.Name(id=name):
                return _series(self.columns[name])
            case ast.BoolOp(op=op, values=values):
                return reduce(OPERATORS[type(op)], map(self.truth, values))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return ~self.truth(operand)
            case ast.UnaryOp(op=op, operand=operand):
                return self.number(operand) * (-1 if isinstance(op, ast.USub) else 1)
            case ast.BinOp(left=left, op=op, right=right):
                first, second = self.value(left), self.value(right)
                if isinstance(op, ast.Sub) and pl.Datetime in (first.dtype, second.dtype):
                    return _days(first) - _days(second)
                return self._finite(OPERATORS[type(op)](_number(first, left), _number(second, right)))
            case ast.Compare(left=left, ops=ops, comparators=others):
                return reduce(operator.and_, map(self._compared, [left, *others], ops, others))
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return self._ifelse(test, body, otherwise)
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return self._called(name, arguments)
        raise Senseless("A list goes after in or in cut, and {...} goes in recode.")

    def number(self, node: ast.expr) -> Series:
        return _number(self.value(node), node)

    def truth(self, node: ast.expr) -> Series:
        found = self.number(node)
        if not found.drop_nulls().is_in([0.0, 1.0]).all():
            raise Senseless(f"{_named(node)} is not just 0 and 1, so it is no condition. Compare it, as in x == 1.")
        return found == 1

    def _finite(self, numbers: Series) -> Series:
        undefined = ~numbers.is_finite().fill_null(True)
        self.undefined |= undefined.to_numpy()
        return numbers.set(undefined, None)

    def _snapped(self, values: Floats, to: Floats | float) -> Floats:
        return values if self.exact else np.where(np.isclose(values, to, 1e-15, 0), to, snapped(values, to))

    def _compared(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Series:
        if isinstance(op, ast.In | ast.NotIn):
            if not (isinstance(right, ast.List | ast.Tuple) and right.elts):
                raise Senseless("After in, give a list such as [1, 2].")
            among = reduce(operator.or_, (self._compared(left, ast.Eq(), each) for each in right.elts))
            return among if isinstance(op, ast.In) else ~among
        first, second = self.value(self._coded(left, right)), self.value(self._coded(right, left))
        if pl.Null in (first.dtype, second.dtype):
            raise Senseless("To ask whether a value is missing, write missing(x).")
        if pl.Datetime in (first.dtype, second.dtype):
            first, second = _days(first), _days(second)
        elif not (first.dtype == second.dtype == pl.String and isinstance(op, ast.Eq | ast.NotEq)):
            first, second = _number(first, left), _number(second, right)
            first = Series(self._snapped(first.to_numpy(), second.to_numpy()), nan_to_null=True)
        return OPERATORS[type(op)](first, second)

    def _coded(self, node: ast.expr, other: ast.expr) -> ast.expr:
        """A value or a label as the column that it is compared with has it. A misspelt one would match no row."""
        if not (isinstance(node, ast.Constant) and node.value is not None and isinstance(other, ast.Name)):
            return node
        column = self.columns[other.id]
        if column.type == "date" or not (isinstance(node.value, str) or column.type == "text"):
            return node
        for value in dict.fromkeys([*column.value_labels, *column.levels()[0][: 10**4]]):
            if isinstance(value, str) == (column.type == "text") and means(
                node.value, value, column.value_labels.get(value)
            ):
                return ast.Constant(value)
        raise Senseless(no_level(node.value, column.name, column.profile().levels))

    def _ifelse(self, test: ast.expr, body: ast.expr, otherwise: ast.expr) -> Series:
        passed, (first, second) = self.truth(test), _alike([self.value(body), self.value(otherwise)])
        return pl.select(pl.when(passed).then(first).when(~passed).then(second)).to_series()

    def _called(self, name: str, arguments: list[ast.expr]) -> Series:
        first = arguments[0]
        match name:
            case "missing":
                return self.value(first).is_null()
            case "ifelse":
                return self._ifelse(*arguments)
            case "coalesce":
                return pl.select(pl.coalesce(_alike(list(map(self.value, arguments))))).to_series()
            case "min" | "max":
                values = _alike(list(map(self.value, arguments)))
                if values[0].dtype == pl.String:
                    raise Senseless(f"{name} takes numbers or dates, not text.")
                frame = pl.DataFrame({str(place): each for place, each in enumerate(values)})
                extreme = getattr(pl, f"{name}_horizontal")(pl.all())
                return frame.select(pl.when(pl.all_horizontal(pl.all().is_not_null())).then(extreme)).to_series()
            case "recode":
                return self._recoded(*arguments)
            case "cut":
                cuts, numbers = self._cuts(arguments[1]), self.number(first).to_numpy()
                groups = sum(self._snapped(numbers, cut) >= cut for cut in cuts)
                return Series([*_ranges(cuts), None]).gather(np.where(np.isnan(numbers), len(cuts) + 1, groups))
            case "date":
                return _date(self.value(first))
            case "year" | "month":
                return getattr(_date(self.value(first)).dt, name)().cast(pl.Float64)
            case "round":
                step = 10.0 ** self.number(arguments[1]) if arguments[1:] else 1.0
                return self._finite((self.number(first) * step).round(mode="half_away_from_zero") / step)
        given = self.number(first)
        return self._finite(given.log(2) if name == "log2" else getattr(given, name)())

    def _recoded(self, source: ast.expr, codes: ast.expr, otherwise: ast.expr | None = None) -> Series:
        if not (isinstance(codes, ast.Dict) and codes.keys and all(codes.keys)):
            raise Senseless('Give recode the old and the new values, as in recode(x, {1: "yes", 2: "no"}).')
        olds = [key if isinstance(key, ast.List | ast.Tuple) else ast.List([key]) for key in codes.keys if key]
        hits = [self._compared(source, ast.In(), old) for old in olds]
        *news, rest = _alike([*map(self.value, codes.values), self.value(otherwise or ast.Constant(None))])
        if otherwise is None and (unlisted := ~reduce(operator.or_, hits)).any():
            value = quoted(self.value(source).filter(unlisted)[0])
            raise Senseless(f"recode does not say what {value} becomes. List it, or give a last value for all others.")
        known = self.value(source).is_not_null()
        result = pl.select(pl.when(known).then(rest)).to_series()
        for hit, new in zip(hits[::-1], news[::-1], strict=True):
            result = new.zip_with(hit.fill_null(False), result)
        return result

    def _cuts(self, node: ast.expr) -> list[float]:
        parts = node.elts if isinstance(node, ast.List | ast.Tuple) else []
        cuts = [each.max() for each in map(self.number, parts) if each.n_unique() == 1 and not each.null_count()]
        if not cuts or len(cuts) < len(parts) or cuts != sorted(set(cuts)):  # type: ignore[type-var]
            raise Senseless("Give cut a list of numbers from the lowest to the highest, as in cut(bmi, [25, 30]).")
        return cuts  # type: ignore[return-value]


def _ranges(cuts: list[float]) -> list[str]:
    ends = list(map(plain, cuts))
    return [f"<{ends[0]}", *map("{} to <{}".format, ends, ends[1:]), f"≥{ends[-1]}"]


def _series(column: Column) -> Series:
    if column.type == "date":
        return Series(as_days(column) * DAY, nan_to_null=True).round().cast(pl.Int64).cast(pl.Datetime("ms"))
    if column.type == "text" and column.codes is not None:
        return Series([*column.words, None], dtype=pl.String).gather(column.codes)
    return Series(column.values, nan_to_null=True)


def _named(node: ast.expr) -> str:
    return quoted(node.value if isinstance(node, ast.Constant) else ast.unparse(node))


def _number(found: Series, node: ast.expr) -> Series:
    if found.dtype == pl.String:
        raise Senseless(f"{_named(node)} is text, and a number is needed. Text can be recoded, or tested with ==.")
    if found.dtype == pl.Datetime:
        raise Senseless(f"{_named(node)} is a date, and a number is needed. One date minus another gives the days.")
    return found.cast(pl.Float64)


def _date(found: Series) -> Series:
    if found.dtype == pl.String:
        text = found.str.replace("T", " ")
        dates = text.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="ms", strict=False)
        dates = dates.fill_null(text.str.to_datetime("%Y-%m-%d", time_unit="ms", strict=False))
        found = dates if dates.null_count() == found.null_count() else found
    if found.dtype != pl.Datetime:
        raise Senseless('A date goes with another date, which is written as "2020-12-31".')
    return found


def _days(found: Series) -> Series:
    return _date(found).dt.epoch("ms") / DAY


def _alike(choices: list[Series]) -> list[Series]:
    """The values that may fill one column, as one type."""
    if any(each.dtype == pl.Datetime for each in choices):
        choices = [_date(each) if each.dtype == pl.String else each for each in choices]
    kinds = {pl.Float64() if each.dtype == pl.Boolean else each.dtype for each in choices} - {pl.Null()}
    if len(kinds) > 1:
        raise Senseless("Its values must be all numbers, all text or all dates.")
    return [each.cast(next(iter(kinds), pl.Float64())) for each in choices]
