"""CSV and other text tables, as spreadsheets and instruments save them."""

import re

import numpy as np
import pytest
from harness import LAYOUTS, assert_same, save_step
from reference import random_array

TABLE = [[1.5, -2, 30], [4, 0.25, 6.5]]
NAMED = "sample,depth,heat flow\nA,1.5,7\nB,2.5,8\nC,3.5,9\n"

# Each of these is TABLE.
DIALECTS = {
    "commas": "1.5,-2,30\n4,0.25,6.5\n",
    "no_last_newline": "1.5,-2,30\n4,0.25,6.5",
    "padded": "1.5, -2, 30\n 4, 0.25, 6.5 \n",
    "exponents": "15e-1,-2.,3E+01\n+4,.25,6.5\n",
    "semicolons": "1.5;-2;30\n4;0.25;6.5\n",
    "tabs": "1.5\t-2\t30\n4\t0.25\t6.5\n",
    "spaces": "  1.5   -2    30\n  4   0.25   6.5\n",
    "semicolons_decimal_commas": "1,5;-2;30\n4;0,25;6,5\n",
    "tabs_decimal_commas": "1,5\t-2\t30\n4\t0,25\t6,5\n",
    "spaces_decimal_commas": "1,5 -2 30\n4 0,25 6,5\n",
    "quoted": '"1.5","-2","30"\n"4","0.25","6.5"\n',
    "quoted_decimal_commas": '"1,5",-2,30\n4,"0,25","6,5"\n',
    "crlf": "1.5,-2,30\r\n4,0.25,6.5\r\n",
    "cr": "1.5,-2,30\r4,0.25,6.5\r",
    "utf8_mark": "\ufeff1.5,-2,30\n4,0.25,6.5\n",
    "utf16_little": "\ufeffa\tµm\tc\r\n1.5\t-2\t30\r\n4\t0.25\t6.5\r\n".encode("utf-16-le"),
    "utf16_big": "\ufeff1.5\t-2\t30\r\n4\t0.25\t6.5\r\n".encode("utf-16-be"),
    "separator_line": "sep=;\n1,5;-2;30\n4;0,25;6,5\n",
    "comments": "# made today; 1, 2\n1.5,-2,30\n# 7,8,9\n4,0.25,6.5\n",
    "header": "a,b,c\n1.5,-2,30\n4,0.25,6.5\n",
    "quoted_header": '"a, in m","b; ""raw""",c\n1.5,-2,30\n4,0.25,6.5\n',
    "title_and_header": "Furnace log, second day\n\na;b;c\n1,5;-2;30\n4;0,25;6,5\n",
    "empty_rows": "\n,,\n1.5,-2,30\n\n4,0.25,6.5\n,,\n\n",
    "trailing_delimiters": "1.5;-2;30;\n4;0.25;6.5;\n",
    "spreadsheet": "\ufeffMessung;;\r\nZeit;Höhe;Druck\r\n;;\r\n1,5;-2;30\r\n4;0,25;6,5\r\n",
}

# The text, the field's keys and its cells.
CASES = {
    "one_row": ("1,2,3\n", {}, [1, 2, 3]),
    "one_column": ("1\n2.5\n3\n", {}, [1, 2.5, 3]),
    "one_cell": ("7\n", {}, [7]),
    "thousands_points": ("1.234,5;7\n2.000.000,25;8\n", {}, [[1234.5, 7], [2000000.25, 8]]),
    "thousands_commas": ('"1,234.5",7\n"2,000,000",8\n', {}, [[1234.5, 7], [2000000, 8]]),
    "not_available": ("1,2,3\nNA,nan,-inf\n", {}, [[1, 2, 3], [np.nan, np.nan, -np.inf]]),
    "leading_zeros": ("1,05\n2,5\n", {}, [1.05, 2.5]),
    "one_name": ("height\n1,5\n2,5\n", {}, [1.5, 2.5]),
    "two_names": ("a,b\n1,5\n2,5\n", {}, [[1, 5], [2, 5]]),
    "told_decimal_comma": ("1,5\n2,5\n", {"decimal": "comma"}, [1.5, 2.5]),
    "told_decimal_point": ("1,5\n2,5\n", {"decimal": "point"}, [[1, 5], [2, 5]]),
    "told_delimiter": ("1,5\n2,5\n", {"delimiter": "comma"}, [[1, 5], [2, 5]]),
    "told_semicolon": ("1,5\n2,5\n", {"delimiter": "semicolon"}, [1.5, 2.5]),
    "told_tab": ("a b\tc\n1\t2\n3\t4\n", {"delimiter": "tab", "column": "a b"}, [1, 3]),
    "told_space": ("1  2\n3  4\n", {"delimiter": "space"}, [[1, 2], [3, 4]]),
    "told_thousands": ('"1,234"\n"5,678"\n', {"decimal": "point"}, [1234, 5678]),
    "told_thousandths": ('"1,234"\n"5,678"\n', {"decimal": "comma"}, [1.234, 5.678]),
    "column_by_name": (NAMED, {"column": "heat flow"}, [7, 8, 9]),
    "column_by_number": (NAMED, {"column": 1}, [1.5, 2.5, 3.5]),
    "first_column_after_a_mark": ("\ufeffa,b\n1,2\n3,4\n", {"column": "a"}, [1, 3]),
    "skipped_rows": ("2024\n2 3\n1,2,3\n4,5,6\n", {"skip_rows": 2}, [[1, 2, 3], [4, 5, 6]]),
    "remark_at_the_end": ("1\n2\n# end!\n", {}, [1, 2]),
    "from_r": ('"a" "b"\n"1" 5 6\n"2" 7 8\n', {"column": "a"}, [5, 7]),
    "converted": ("1.0\n2\n255\n", {"type": "uint8"}, [1, 2, 255]),
    "label_with_a_hash": ("id,v\n#1,2\n3,5\n", {"column": "v"}, [2, 5]),
    "pandas_index": (",a,b\n0,7,8\n1,9,9\n", {}, [[7, 8], [9, 9]]),
    "pandas_index_and_one_column": (",a\n0,7\n1,9\n", {}, [7, 9]),
    "pandas_without_names": (",0,1\n0,7,8\n1,9,9\n", {}, [[7, 8], [9, 9]]),
    "pandas_dates": (",a,b\n2024-01-01,7,8\n2024-01-02,9,9\n", {}, [[7, 8], [9, 9]]),
    "counting_data": ("0,1,2\n3,4,5\n", {}, [[0, 1, 2], [3, 4, 5]]),
    "told_years_are_data": ("2019,2020\n1,2.5\n", {"skip_rows": 0}, [[2019, 2020], [1, 2.5]]),
    "year_by_name": ("name,2019,2020\na,1,2\nb,3,4\n", {"column": 2020}, [2, 4]),
    "units_in_brackets": ("t,v\n[s],[m/s]\n1,2.5\n2,3.5\n", {"column": "v"}, [2.5, 3.5]),
    "skipped_units": ("t,v\ns,m/s\n1,2.5\n2,3.5\n", {"column": "v", "skip_rows": 2}, [2.5, 3.5]),
    "names_in_a_comment": ("# t v\n1 2.5\n2 3.5\n", {"column": "v"}, [2.5, 3.5]),
    "notes_above": ("Operator,Ann\nRate,100\nt,v\n1,2.5\n2,3.5\n", {"column": "v"}, [2.5, 3.5]),
    "a_cell_like_the_name": ("id,x,axis\n1,0.5,x\n2,0.7,\n3,0.9,\n", {"column": "x"}, [0.5, 0.7, 0.9]),
    "quoted_names_and_trailing_commas": ('"a","b"\n1,2,\n4,5,\n', {"column": "a"}, [1, 4]),
    "a_count_from_zero": ("0,1,2\n3,4,5\n", {}, [[0, 1, 2], [3, 4, 5]]),
    "semicolons_go_with_commas": ("1,234;5,678\n", {}, [1.234, 5.678]),
}


def table(driver, text, name="table.csv", **keys):
    (driver.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return {"file": name, **keys}


def read(driver, text, status=0, **keys):
    return driver.run({"fields": {"a": table(driver, text, **keys)}, "steps": [save_step("a")]}, status=status)


def test_dialects_are_read_without_warnings(batch):
    cases = {name: (text, {}, TABLE) for name, text in DIALECTS.items()} | CASES
    for name, (text, keys, expected) in cases.items():
        batch.fields[name] = table(batch.driver, text, f"{name}.csv", **keys)
        batch.expect(name, np.array(expected, keys.get("type", "float64")))
    for outcome in batch.verify_layouts():
        assert "warning" not in outcome.stderr


def test_extensions(batch):
    for name in ("a.CSV", "a.tsv", "a.txt", "a.dat"):
        batch.expect(batch.field(**table(batch.driver, DIALECTS["tabs"], name)), np.array(TABLE))
    batch.expect(batch.field(**table(batch.driver, DIALECTS["tabs"], "a.log", format="csv")), np.array(TABLE))
    batch.verify()


def test_rows_with_gaps_stay(batch):
    for text, keys, expected in [
        ('a\n1.0\n""\n3.0\n', {}, [1, np.nan, 3]),
        ("a,b\n1,2\n,\n5,6\n", {}, [[1, 2], [np.nan, np.nan], [5, 6]]),
        ("t,v\n2024-01-01,\n2024-01-02,4\n", {"column": "v"}, [np.nan, 4]),
        ("t,v\n2024-01-01,\n2024-01-02,\n2024-01-03,4\n", {"column": 1}, [np.nan, np.nan, 4]),
        ("a,b\n,2\n,4\n", {}, [[np.nan, 2], [np.nan, 4]]),
        ("a,b\n1,\n3,\n", {}, [[1, np.nan], [3, np.nan]]),
    ]:
        batch.expect(batch.field(**table(batch.driver, text, f"{batch.name()}.csv", **keys)), np.array(expected))
    batch.verify()


def test_what_is_written_has_one_reading(batch):
    tables = [[[1, 5], [2, 5]], [[1, 200, 300], [2, 100, 400]], [[0, 1, 2], [0.5, 1.5, 2.5]], [[2019, 2020], [1, 2]]]
    fields = {f"t{i}": {"values": values} for i, values in enumerate([*tables, [1.234, 5.678]])}
    files = [(name, f"{name}.{end}") for name in fields for end in ("csv", "tsv", "txt")]
    steps = [{"write": {"field": name, "file": file}} for name, file in files]
    folder = batch.driver.run({"fields": fields, "steps": steps}).folder
    for name, file in files:
        batch.expect(batch.field(file=folder / file), np.array(fields[name]["values"], float))
    batch.verify()


def test_empty_cells_are_nan_with_a_warning(driver):
    outcome = read(driver, "1,2,3\n4,,6\n,8,9\n")
    assert_same(outcome.field("a"), np.array([[1, 2, 3], [4, np.nan, 6], [np.nan, 8, 9]]))
    assert "warning" in outcome.stderr and "empty" in outcome.stderr
    assert_same(read(driver, "a,b\n,\n3,4\n").field("a"), np.array([[np.nan, np.nan], [3, 4]]))


@pytest.mark.parametrize(
    ("text", "keys", "patterns"),
    [
        pytest.param(NAMED, {}, ["column", "depth", "heat flow"], id="text column"),
        pytest.param(NAMED, {"column": "width"}, ["width", "depth"], id="unknown name"),
        pytest.param(NAMED, {"column": 3}, ["column"], id="number too high"),
        pytest.param("1,2,3\n" * 16 + "4,5\n" + "1,2,3\n", {}, [r"\b17\b"], id="short row"),
        pytest.param("# note\r\n\r\n" + "1,2,3\r\n" * 14 + "4,5,6,7\r\n", {}, [r"\b17\b"], id="long row"),
        pytest.param("1,2,3\n" * 16 + "4,5x,6\n" + "1,2,3\n", {}, [r"\b17\b", "5x"], id="no number"),
        pytest.param("a,b,c\n#DIV/0!,2,3\n4,5,6\n7,8,9\n", {}, ["DIV", "line 2"], id="error in the first row"),
        pytest.param("1\n2\n#NAME?\n4\n", {}, ["NAME", "line 3"], id="error that looks like a comment"),
        pytest.param("a\nabout 1.5\n2\n3\n", {}, ["about", "skip_rows"], id="word in the first row"),
        pytest.param('"1,234"\n"5,678"\n', {}, ["decimal|ambiguous"], id="thousands or thousandths"),
        pytest.param("1,5\n2,5\n", {}, ["decimal: comma", "decimal: point"], id="one number or two"),
        pytest.param("1.234;5.678\n", {}, ["decimal"], id="points between semicolons"),
        pytest.param("depth\n<0.1\n2.5\n", {}, ["<0.1", "line 2"], id="a limit in the first row"),
        pytest.param("depth\nn.d.\n2.5\n", {}, ["n.d.", "line 2"], id="a word in the first row"),
        pytest.param("id,v\nA,n.d.\nB,2\nC,3\n", {"column": "v"}, ["n.d.", "line 2"], id="a word under its name"),
        pytest.param("a,b\n1,x\n2,y\n3,4\n5,6\n7,8\n", {}, ["'x'", "line 2"], id="two bad rows first"),
        pytest.param("1,2,3\n#4,5,6\n7,8,9\n", {}, ["#4", "line 2"], id="a hash before a number"),
        pytest.param("name,2019,2020\na,1,2\nb,3,4\n", {"column": 2}, ["skip_rows"], id="years"),
        pytest.param("0,1,2\n0.5,1.5,2.0\n", {}, ["skip_rows"], id="the column numbers of pandas"),
        pytest.param("0,1,2\n16,59,96\n1,24,1\n", {}, ["skip_rows"], id="the same over whole numbers"),
        pytest.param("2019,2020,2021\n1500,1600,1700\n", {}, ["skip_rows"], id="years over large counts"),
        pytest.param("<0.1\n2.5\n3\n", {}, ["<0.1", "line 1"], id="a limit without a header"),
        pytest.param("id,v\na,1\nb,2\nTotal,3\n", {"column": "v"}, ["totals", "line 4"], id="totals"),
        pytest.param("t,v\nND,BDL\n1,2.5\n", {"column": "v"}, ["BDL", "skip_rows: 2"], id="units or words"),
        pytest.param("a,b\n<0.1,<0.2\n1,2\n3,4\n", {}, ["<0.1", "line 2"], id="a row of limits"),
        pytest.param("v\n(1.5)\n2.5\n3\n", {}, ["1.5", "line 2"], id="a number in brackets"),
        pytest.param("t,v\n2024-01-01\n2024-01-02,4\n", {"column": "v"}, ["line 2"], id="a short first row"),
        pytest.param(",10,20\n0,2,3\n1,5,6\n", {}, ["skip_rows"], id="an empty corner"),
        pytest.param("v\n1,234\n999\n12,345\n", {}, ["decimal"], id="thousands under a name"),
        pytest.param("1\n300\n", {"type": "uint8"}, ["300", "uint8"], id="too large for the type"),
        pytest.param("1,2,3\n", {"delimiter": "dash"}, ["semicolon"], id="unknown delimiter"),
        pytest.param("a,b,c\n", {}, ["table.csv"], id="only a header"),
        pytest.param("", {}, ["table.csv"], id="empty"),
        pytest.param(bytes(range(256)), {}, ["table.csv"], id="binary"),
    ],
)
def test_refusals(driver, text, keys, patterns):
    outcome = read(driver, text, status=2, **keys)
    assert outcome.files() == []
    assert [pattern for pattern in patterns if not re.search(pattern, outcome.stderr)] == [], outcome.stderr


@pytest.mark.parametrize("layout", LAYOUTS)
def test_written_tables_are_exact(batch, rng, layout):
    driver = batch.driver
    arrays = {
        "row": random_array(rng, (9,), "float64"),
        "wide": random_array(rng, (4, 7), "float64") * 10.0 ** rng.integers(-300, 300, (4, 7)),
        "whole": random_array(rng, (5, 3), "int64"),
        "odd": np.array([[np.nan, np.inf, -np.inf], [5e-324, 0, 1]]),
    }
    fields = {name: driver.array(name, data) for name, data in arrays.items()}
    files = [(name, f"{name}.{extension}") for name in arrays for extension in ("csv", "tsv", "txt")]
    steps = [{"write": {"field": name, "file": file}} for name, file in files]
    folder = driver.run({"fields": fields, "steps": steps}, "--layout", layout).folder
    for name, file in files:
        expected = arrays[name].astype(np.float64)
        if not file.endswith("txt"):
            assert_same(np.loadtxt(folder / file, delimiter="," if file.endswith("csv") else "\t"), expected, file)
        batch.expect(batch.field(file=folder / file), expected)
    batch.verify()


def test_written_digits_are_the_fewest(driver):
    fields = {
        "single": driver.array("single", np.array([0.1, 2.5], np.float32)),
        "double": driver.array("double", np.array([0.1, 0.1 + 0.2])),
        "long": driver.array("long", np.array([2**53 + 1, -3])),
    }
    steps = [{"write": {"field": name, "file": f"{name}.csv"}} for name in fields]
    folder = driver.run({"fields": fields, "steps": steps}).folder
    assert [(folder / f"{name}.csv").read_text().split() for name in fields] == [
        ["0.1", "2.5"],
        ["0.1", "0.30000000000000004"],
        ["9007199254740993", "-3"],
    ]


def test_a_volume_is_refused_before_the_run(driver):
    steps = [save_step("a"), {"write": {"field": "a", "file": "a.csv"}}]
    assert driver.run({"fields": {"a": {"shape": [2, 3, 4]}}, "steps": steps}, status=2).files() == []


def test_nan_is_written_without_a_sign(driver):
    fields = {"u": driver.array("u", np.array([np.nan, -np.nan, -np.inf]))}
    outcome = driver.run({"fields": fields, "steps": [{"write": {"field": "u", "file": "u.csv"}}]})
    assert (outcome.folder / "u.csv").read_text().split() == ["nan", "nan", "-inf"]
