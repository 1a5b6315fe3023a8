import pytest
from hypothesis import given
from hypothesis import strategies as st

from coexpo.presentation import formatting as fmt
from coexpo.schemas.summary import Interval


@given(st.floats(-1e6, 1e6), st.floats(1e-6, 1e3))
def test_the_ends_of_an_interval_are_told_apart_among_wider_ones(centre, reach):
    interval = Interval(median=centre, lower=centre - reach, upper=centre + reach)
    write = fmt.Precision([interval, *[Interval(median=0, lower=-500, upper=500)] * 2], ratio=False)
    ends = write(interval).partition("(")[2].rstrip(")").split(", ")
    lower, upper = (float(end.replace(fmt.MINUS, "-").replace(",", "")) for end in ends)
    assert lower < upper
    assert (lower, upper) == pytest.approx((interval.lower, interval.upper), abs=1.01 * reach)


def test_extreme_numbers_stay_short_and_honest():
    wild = Interval(median=1234.5, lower=1e-30, upper=1e300)
    assert fmt.Precision([wild], ratio=True)(wild) == "1,234 (<0.01, >9,999)"
    assert [fmt.probability(p) for p in (0, 0.5, 1)] == ["<0.01", "0.50", ">0.99"]
    assert fmt.fixed(-0.0001, 2) == "0.00"
