import pandas as pd

from celltrail.core.base.options import ReadOptions
from celltrail.core.inputs.pois import read_pois
from celltrail.core.tables.sources import read_as


def test_a_category_is_one_however_it_is_spelled():
    spelled = ["CAFÉ", "Café", "Cafe\N{COMBINING ACUTE ACCENT}", "Café", "Bar", None]
    table = pd.DataFrame({"category": spelled, "lon": 10, "lat": 50})
    rows = read_as(read_pois, table, "pois", ReadOptions()).rows
    assert rows.category.fillna("").tolist() == ["Café"] * 4 + ["Bar", ""]
