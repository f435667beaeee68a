"""Every way of saving a table gives the same table, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import unicodedata
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from repaudit.errors import RepauditError
from repaudit.tables import files, load_table

CLEAN = pd.DataFrame(
    {
        "age": [34, 51, 29, 40],
        "income": [1234.5, 0.1 + 0.2, np.nan, -98765.125],
        "city": ["Zürich", "Paris", "São Paulo", np.nan],
        "member": [True, False, True, False],
    }
)


def csv(**options):
    return CLEAN.to_csv(**{"index": False, "lineterminator": "\n", **options})


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(*sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        content = content() if callable(content) else content
        path = tmp_path / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_table(path, **options)

    return read


SAME = {
    "clean": csv,
    "tabs": lambda: csv(sep="\t"),
    "bars": lambda: csv(sep="|"),
    "spaces": lambda: csv(sep=" ", na_rep="NA"),
    "blanks and tabs": lambda: csv(sep=" ", na_rep="NA").replace("1 ", "1  \t"),
    "notes over blanks": lambda: "Our members, as of May\nin all\n" + csv(sep=" ", na_rep="NA"),
    "notes as wide": lambda: "Source: sales, east, west, north\nSee also, if need be\n" + csv(),
    "notes wider": lambda: "One, two, three, four, five, six\n" + csv(),
    "many notes": lambda: "Counted by hand, twice.\n" * 30 + csv(sep=";"),
    "saved again with commas": lambda: csv(sep=";").replace("\n", ",,\n") + ";;;,,\n,,\n",
    "saved again with semicolons": lambda: csv().replace("\n", ";;\n") + ";;\n",
    "semicolons": lambda: csv(sep=";"),
    "decimal commas": lambda: csv(sep=";", decimal=","),
    "quoted decimal commas": lambda: csv(decimal=","),
    "thousands commas": lambda: csv().replace("1234.5", '"1,234.5"'),
    "thousands points": lambda: csv(sep=";", decimal=",").replace("1234", "1.234"),
    "thousands spaces": lambda: csv(sep=";", decimal=",").replace("1234", "1\u00a0234"),
    "typographic minus": lambda: csv().replace("-", "\u2212"),
    "declared separator": lambda: "sep=;\n" + csv(sep=";"),
    "all quoted": lambda: csv(quoting=1),
    "space after separators": lambda: csv().replace(",", ", "),
    "space before quotes": lambda: csv(quoting=1).replace(",", ", "),
    "trailing separators": lambda: csv().replace("\n", ",\n"),
    "trailing separators below the header": lambda: csv().replace("e\n", "e,\n"),
    "crlf": lambda: csv(lineterminator="\r\n"),
    "cr": lambda: csv(lineterminator="\r"),
    "no last line end": lambda: csv().rstrip(),
    "byte-order mark": lambda: csv().encode("utf-8-sig"),
    "utf-16": lambda: csv(sep="\t").encode("utf-16"),
    "utf-16 with no mark": lambda: csv().encode("utf-16-be"),
    "windows-1252": lambda: csv().encode("cp1252"),
    "split accents": lambda: unicodedata.normalize("NFD", csv()),
    "title": lambda: "Members\n" + csv(),
    "padded title": lambda: "Members,,,\n,,,\n" + csv(),
    "title with another separator": lambda: "Members, by age, 2024\n\n" + csv(sep=";"),
    "title with the separator": lambda: "Members, by age, 2024\n\n" + csv(),
    "title with a quote": lambda: '"Members" by age\n' + csv(),
    "export details": lambda: "Exported:,Monday\nBy:,sales\n\n" + csv(),
    "comments": lambda: "# one, two, three\n# a, b, c, d, e, f\n" + csv(),
    "empty rows": lambda: "\n" + csv().replace("\n51", "\n\n,,,\n51") + ",,,\n\n",
    "a line of spaces": lambda: csv().replace("\n51", "\n  \n51"),
    "R's row numbers": lambda: csv(index=True, index_label=False, sep="\t"),
    "R's write.table": lambda: CLEAN.rename(index="r{}".format).to_csv(
        sep=" ", quoting=2, index_label=False
    ),
    "psql's count": lambda: csv(sep="|") + "(4 rows)\n",
    "sqlcmd": lambda: csv().replace("\n", "\n---,------,-,--\n", 1) + "\n(4 rows affected)\n",
    "Markdown": lambda: (
        "|" + csv(sep="|").replace("\n", "\n--:|--:|:--|:--\n", 1).replace("\n", "|\n|")[:-1]
    ),
    "a comment below": lambda: csv() + "# made on Monday, by us\n",
    "the end mark of DOS": lambda: csv() + "\x1a",
    "pandas index": lambda: csv(index=True),
    "R's NA": lambda: csv(na_rep="NA"),
    "NULL": lambda: csv(na_rep="NULL"),
    "question marks": lambda: csv(na_rep="?"),
    "gzip": lambda: gzip.compress(csv().encode()),
    "bzip2": lambda: bz2.compress(csv().encode()),
    "xz": lambda: lzma.compress(csv().encode(), preset=0),
    "zip from a Mac": lambda: zipped({"d/a.csv": csv(), "__MACOSX/d/._a.csv": "x"}),
    "parquet": CLEAN.to_parquet,
    "parquet with a named index": lambda: CLEAN.set_index("age").to_parquet(),
    "zipped parquet": lambda: zipped({"a.parquet": CLEAN.to_parquet()}),
}


@pytest.mark.parametrize("form", SAME)
def test_same_table(read, form):
    table = read(SAME[form])
    pd.testing.assert_frame_equal(table.frame, CLEAN, check_exact=True)
    assert (table.rows, table.columns, table.sha256) == (4, 4, load_table(CLEAN).sha256)


def test_workbook(read):
    expected = CLEAN.round(3)  # a workbook holds fewer digits than a float
    cells = expected.astype(object).where(expected.notna(), None).to_numpy().tolist()
    rows = [["Members"], [], list(expected), *cells[:2], [], *cells[2:]]
    table = read(workbook([], [["Read me"], ["All is well."]], [[None, *row] for row in rows]))
    pd.testing.assert_frame_equal(table.frame, expected, check_exact=True)
    assert table.notes[:3] == (
        "Read sheet 3 of 3: no other visible one holds a table.",
        "Skipped 1 line above the table, which starts on line 3. --header names another.",
        "Skipped 1 empty row.",
    )


def test_notes_say_what_was_guessed_and_hold_no_values(read):
    assert read(csv).notes == ()
    assert read(("Secret\n" + csv(sep=";", decimal=",") + "\n\n").encode("cp1252")).notes == (
        "The text was taken to be Windows-1252. If letters look wrong, give --encoding.",
        "Cells are separated by semicolons.",
        "Skipped 1 line above the table, which starts on line 2. --header names another.",
        "Skipped 2 empty rows.",
        "Read a comma as the decimal mark, and a point as marking thousands, in 'income'.",
    )


@pytest.mark.parametrize("options", [{}, {"quoting": 1}, {"sep": ";", "decimal": ","}])
def test_floats_come_back_exactly(read, options):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((2500, 2)) * 10.0 ** rng.integers(-300, 300, (2500, 2))
    table = read(pd.DataFrame(values, columns=["a", "b"]).to_csv(index=False, **options))
    np.testing.assert_array_equal(table.frame, values)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["007", "12", "7"], ["007", "12", "7"]),
        (["9007199254740993", "+1", "-2"], [9007199254740993, 1, -2]),
        (["9007199254740993", "", "2"], ["9007199254740993", None, "2"]),
        (["0x1F", "0x20", "0x21"], ["0x1F", "0x20", "0x21"]),
        (["1", "None", "-", "n/a", "NAN", "inf"], [1, None, None, None, None, np.inf]),
        (["None", "Mild", "NA"], ["None", "Mild", None]),
        (["None", "None", ""], ["None", "None", None]),
        (["NA", "EU", ""], ["NA", "EU", None]),
        (["Na", "Cl", "NaN"], ["Na", "Cl", None]),
        (["TRUE", "false", ""], [True, False, None]),
        (["", "NA", ""], [None, None, None]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1", "2", "3+"] * 3, ["1", "2", "3+"] * 3),
        (['"a, ""b"""', '"c\nd"', '5" nail'], ['a, "b"', "c\nd", '5" nail']),
        (["01/02/2024", "02/01/2024"], ["01/02/2024", "02/01/2024"]),
        (["Poor", "Good", "Average"], ["Poor", "Good", "Average"]),
    ],
)
def test_column_values(read, cells, values):
    column = read("a,k\n" + "".join(f"{cell},1\n" for cell in cells)).frame["a"]
    assert [None if pd.isna(value) else value for value in column.tolist()] == values


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("x\n1.5\n2.5\n", {"x": [1.5, 2.5]}),
        ('x\n1,5\n""\n2\n3,25\n4,5\n', {"x": [1.5, 2, 3.25, 4.5]}),
        ("full name\nAda L\nAlan T\n", {"full name": ["Ada L", "Alan T"]}),
        ("a;b\n1,5;2,5\n3,5;4,5\n", {"a": [1.5, 3.5], "b": [2.5, 4.5]}),
        ("a;b\n1.234;2,5\n", {"a": [1234], "b": [2.5]}),
        ("a;b\n1.234;2.5\n", {"a": [1.234], "b": [2.5]}),
        ("a,b\nx;y;z,1\nu;v;w,2\n", {"a": ["x;y;z", "u;v;w"], "b": [1, 2]}),
        ("  a    b\n1.5   20\n  3    4\n", {"a": [1.5, 3], "b": [20, 4]}),
        ("0,1\n5,6\n", {"0": [5], "1": [6]}),
        ("land,2019,2020\nPeru,5,6\n", {"land": ["Peru"], "2019": [5], "2020": [6]}),
        ("# a b\n1.0e+00 2\n3 4\n", {"a": [1, 3], "b": [2, 4]}),
        ("# Ours, too\n#\n#  a  b\n1 2\n3 4\n", {"a": [1, 3], "b": [2, 4]}),
        ("# our own\na b\n1 2\n3 4\n", {"a": [1, 3], "b": [2, 4]}),
        ("# of legs\tb\n1\t2\n3\t4\n", {"# of legs": [1, 3], "b": [2, 4]}),
        ("id\tb\n1\t5\t\n2\t7\t\n", {"id": [1, 2], "b": [5, 7]}),
        ('"id"\t"b"\n1\tx y\n2\tu v\n', {"id": [1, 2], "b": ["x y", "u v"]}),
        ("\n" * 25 + "a,b\n1,2\n", {"a": [1], "b": [2]}),
        ("   a  b\n0  5  6\n1  7  8\n", {"a": [5, 7], "b": [6, 8]}),
        ('"By","us"\n"a","b","c"\n"1","2","3"\n', {"a": [1], "b": [2], "c": [3]}),
        ("a,b\n#1,2\n# 3,4\n", {"a": ["#1", "# 3"], "b": [2, 4]}),
        ('a,b\n"say \\"x\\", c:\\d",1\ny,2\n', {"a": ['say "x", c:\\d', "y"], "b": [1, 2]}),
        ('a,b\n"c:\\",1\n"y\nz",2\n', {"a": ["c:\\", "y\nz"], "b": [1, 2]}),
        ('a\tb\n"No" way\t1\ny\t2\n', {"a": ['"No" way', "y"], "b": [1, 2]}),
        ('a\tb\n"Go\t1\ny\t2\non"\t3\n', {"a": ['"Go', "y", 'on"'], "b": [1, 2, 3]}),
        ('a\tb\n"Go\non"\t1\n"y"\t2\n', {"a": ["Go\non", "y"], "b": [1, 2]}),
        ('a\tb\n5" nail\t1\n"y"\t2\n', {"a": ['5" nail', "y"], "b": [1, 2]}),
        ('"","a"\n"Fiat",3\n"Volvo",4\n', {"a": [3, 4]}),
    ],
)
def test_layouts(read, text, columns):
    assert read(text).frame.to_dict("list") == columns


SQUARES = "a,b\n" + "".join(f"{i},{i * i}\n" for i in range(1, 7))
REFUSED = {
    "empty file": ("", "empty"),
    "header only": ("a,b\n\n", "no rows"),
    "short row": ("a,b,c\n1,2,3\n\n4,5\n6,7,8\n", "Line 4 has 2 cells.*header on line 1 has 3"),
    "long row": ("T\na,b\n1,2\n3,4,5\n6,7\n", "Line 4 has 3 cells.*header on line 2 has 2"),
    "late long row": ("a,b\n" + "1,2\n" * 500 + "1,2,3\n", "Line 502 has 3 cells"),
    "short header": ("a,b\nx,1,2\ny,3,4\n", "Line 2 has 3 cells"),
    "short header over text": ("a,b\nx,p,q\ny,r,s\n", "Line 2 has 3 cells"),
    "open quote": ('a,b\n1,x\n2,"y\n3,z\n', "quote on line 3"),
    "two open quotes": ('a,b\n1,"x\n2,y\n3,"z\n', "quote on line 2"),
    "two tables": ("a,b\n1,2\n3,4\n\nc,d,e\n" + "5,6,7\n" * 3, "Line 5 has 3 cells"),
    "same name twice": ("a,b,a\n1,2,3\n", "More than one column is named 'a'"),
    "no name": ("a,,c\n1,2,3\n4,5,6\n", "column after 'a' has values but no name"),
    "no names over text": ("a,,,d\np,q,r,s\nt,u,v,w\n", "no name"),
    "no header": ("5.1,NA,setosa\n4.9,3.0,setosa\n", "no header: line 1"),
    "no header over text": ("red,yes\nblue,yes\nred,no\n", "no header"),
    "no header, first row sparse": ("1,,,\n5,6,7,8\n2,3,4,9\n", "line 1"),
    "header again": ("a,b\n1,2\na,b\n3,4\n", "comes again on line 3"),
    "totals": ("k,v\nx,1\ny,2\nTotal,3\n", "line 4, looks like totals"),
    "bare totals": (SQUARES + "21,91\n", "line 8, looks like totals"),
    "averages": ("k,v\nx,1\ny,2\nAverage,1.5\n", "looks like totals"),
    "footnote": ("k,v\nx,1\ny,2\n,\nSource: us,\n", "line 5, looks like a footnote"),
    "stray word": (SQUARES + "7,about 49\n", "'b' holds numbers.*'about 49' on line 8"),
    "stray error": ('a,b\n"x\ny",1\nz,#DIV/0!\nw,3\n', "'#DIV/0!' on line 4"),
    "accountant's minus": (SQUARES + "7,(49)\n", r"'\(49\)' on line 8"),
    "NA among regions": ("k,v\nEMEA,1\nNA,2\nAPAC,3\n", "'NA' on line 3.*--na=.*--na NA"),
    "row of units": ("a,b\nkg,m\n1,2\n3,4\n", "'kg' on line 2"),
    "row of dashes": ("a,b\n-,-\n1,2\n3,4\n", "line 2, looks like units"),
    "both marks": ("a;b\n1.5;1\n2.5;1\n2,5;1\n", "'2,5' on line 4"),
    "comma either way": ('a,b\n12,1\n"1,234",2\n', "'1,234' on line 3.*decimals or for thousands"),
    "point either way": ("a;b\n1.234;1\n", "decimals or for thousands"),
    "binary": (b"a,b\n1,\0\n", "Line 2 holds a NUL"),
    "json": ('[{"a": 1}]', "JSON"),
    "old excel": (b"\xd0\xcf\x11\xe0\0\0", r"old \.xls"),
    "cut gzip": (gzip.compress(SQUARES.encode())[:-9], "cannot be unpacked"),
    "cut parquet": (lambda: CLEAN.to_parquet()[:-20], "Parquet file cannot be read"),
    "two files": (lambda: zipped({"a.csv": "", "b.csv": ""}), "2 files.*'a.csv', 'b.csv'"),
    "two sheets": (lambda: workbook([["a"], [1]], [["b"], [2]]), "2 sheets hold data"),
    "no sheet": (lambda: workbook([]), "empty"),
    "broken workbook": (lambda: zipped({"xl/workbook.xml": "<"}), "workbook cannot be read"),
    "raw formula": (lambda: workbook([["a", "b"], [1, "=A2"]]), "B2 has never been computed"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_refused(read, fault):
    content, message = REFUSED[fault]
    with pytest.raises(RepauditError, match=f"^data: .*{message}"):
        read(content)


def test_a_doubtful_column_matters_only_if_it_is_used(read):
    assert read(SQUARES + "7,about 49\n", features=["a"]).rows == 7


def test_a_missing_target_is_placed_by_its_line(read):
    with pytest.raises(RepauditError, match="missing in 2 of 3 rows, first on line 5"):
        read("Title\na,y\n1,0\n\n2,\n3,NA\n", target="y")


def test_a_group_called_na_can_be_kept(read):
    text = "site,v\nNorth,1\nNA,2\n"
    with pytest.raises(RepauditError, match="--na= keeps it"):
        read(text, group="site")
    assert read(text, group="site", na="").units == 2


@pytest.mark.parametrize("wanted", [{"target": "rain"}, {"features": "rain"}, {"group": "rain"}])
def test_a_table_that_was_read_as_one_column_says_so(read, wanted):
    prose = "Weather at the pier\nRead each day at 9\nGauge 2 was out for 3 days\n"
    text = f"{prose}place    rain\nOld Pier  1.5\nQuay      0.0\n"
    with pytest.raises(RepauditError, match=r"'rain'.*one column was read.*--header.*--sep"):
        read(text, **wanted)
    assert read(text.replace("Old ", ""), header=4, sep="space", **wanted).columns == 2


def test_a_row_of_missing_values_is_a_row(read):
    assert read("a,b\n1,2\nNA,NA\n").rows == 2


@pytest.mark.parametrize(
    "pack",
    [
        bytes,
        gzip.compress,
        lambda data: zipped({"a.csv": data}),
        lambda data: pd.DataFrame({"a": list(data)}).to_parquet(),
        lambda data: pd.DataFrame({"a": [data]}).to_parquet(compression="gzip"),
    ],
)
def test_the_size_limit_holds_after_unpacking(read, monkeypatch, pack):
    monkeypatch.setattr(files, "TABLE_BYTES", files.TABLE_BYTES._replace(most=20_000))
    with pytest.raises(RepauditError, match="over the limit"):
        read(pack(b"a\n" + b"1\n" * 20_000))


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(RepauditError, match="no file at"):
        load_table(tmp_path / "absent.csv")
    with pytest.raises(RepauditError, match="folder"):
        load_table(tmp_path)


FLAGGED = {
    "thousands": ('k,v\nN,"6,718"\nS,776\n', {"decimal": "."}, {"k": ["N", "S"], "v": [6718, 776]}),
    "decimals": ("k;v\nN;1.250\n", {"decimal": ","}, {"k": ["N"], "v": [1250]}),
    "own mark": ("v\n.41\n.75\n***\n", {"na": "***"}, {"v": [0.41, 0.75, None]}),
    "a region": ("k\nEMEA\nNA\nAPAC\n", {"na": ""}, {"k": ["EMEA", "NA", "APAC"]}),
    "no region": ("k\nEurope\nNA\n", {"na": "NA"}, {"k": ["Europe", None]}),
    "a word for missing as a level": (
        "k,v\nN/A,NA\n,1\nnull,2\nx,3\n",
        {"na": ""},
        {"k": ["N/A", None, "null", "x"], "v": [None, 1, 2, 3]},
    ),
    "no header": ("39,no\n50,yes\n", {"header": "none"}, {"0": [39, 50], "1": ["no", "yes"]}),
    "numbers as names": ("7,3\n1,2\n", {"header": 1}, {"7": [1], "3": [2]}),
    "notes over text": ("a,b,c\nk,v\nx,y\n", {"header": "2"}, {"k": ["x"], "v": ["y"]}),
    "open quote in a note": ('"A\nk,v\n1,2\n', {"header": 2}, {"k": [1], "v": [2]}),
    "blanks within tabs": ("a b\tc\n1 2\t3\n", {"sep": "space"}, {"a": [1], "b": [2], "c": [3]}),
    "title over text": ("Us, too\n\nk,v\nx,y\n", {"header": 3}, {"k": ["x"], "v": ["y"]}),
    "colons": (
        "k:v\nx:1\nz:2\n",
        {"sep": ":"},
        {"k": ["x", "z"], "v": [1, 2]},
    ),
    "central european": ("k\nPlzeň\n".encode("cp1250"), {"encoding": "cp1250"}, {"k": ["Plzeň"]}),
    "greek": ("k\nλξ\n".encode("cp1253"), {"encoding": "cp1253"}, {"k": ["λξ"]}),
    "workbook": (
        lambda: workbook([[5, 1.125], [6, 2]]),
        {"header": "none"},
        {"0": [5, 6], "1": [1.125, 2]},
    ),
}


def as_lists(table):
    return table.frame.astype(object).where(table.frame.notna(), None).to_dict("list")


@pytest.mark.parametrize("case", FLAGGED)
def test_a_message_or_note_names_the_flag_that_settles_it(read, case):
    content, flags, columns = FLAGGED[case]
    try:
        said = " ".join(read(content).notes)
    except RepauditError as error:
        said = str(error)
    assert f"--{next(iter(flags))}" in said
    assert as_lists(read(content, **flags)) == columns


def test_a_number_can_mark_a_missing_value(read):
    table = read("a,b\n-999.000,x\n1.5,unknown\n", na=[-999, "unknown"])
    assert as_lists(table) == {"a": [None, 1.5], "b": ["x", None]}


def test_the_decimal_mark_leaves_a_workbook_s_numbers_alone(read):
    assert as_lists(read(workbook([["a"], [1.125], ["2,5"]]), decimal=",")) == {"a": [1.125, 2.5]}


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (csv, {"encoding": "klingon"}, "unknown encoding"),
        (csv, {"encoding": "ascii"}, "cannot be read as text"),
        (csv, {"sep": "ab"}, "one sign"),
        (csv, {"decimal": ";"}, "takes '.' or ','"),
        (csv, {"decimal": ","}, "'1234.5' on line 2, which does not fit --decimal"),
        (csv, {"header": 0}, "from 1"),
        (csv, {"header": 99}, "line 99, which holds nothing"),
        (CLEAN.to_parquet, {"na": "x"}, "--na does not apply"),
    ],
)
def test_flags_that_do_not_fit(read, content, flags, message):
    with pytest.raises(RepauditError, match=message):
        read(content, **flags)


def test_filler_after_a_resave(read):
    table = read("day;level;;,,\n1;2,6;;,\n2;2;;,,\n;;;,,\n")
    assert as_lists(table) == {"day": [1, 2], "level": [2.6, 2]}


def test_blanks_and_tabs_within_one_line(read):
    table = read('speed\tgears mass\tname\n18.0   4   350.\t"red\tcoupe"\n15.0   5   369.\tvan\n')
    assert (table.rows, table.columns, table.frame["name"][0]) == (2, 4, "red\tcoupe")
    assert read("full name\tage\nAda L\t36\nAlan T\t41\n").columns == 2


def test_one_column_may_sum_by_chance(read):
    table = read("visits\n1\n2\n1\n3\n2\n9\n")
    assert (table.rows, "line 7" in table.notes[0]) == (6, True)


@pytest.mark.parametrize(("last", "noted"), [("12/11/2024", True), ("13/11/2024", False)])
def test_dates_that_could_be_either_way_round(read, last, noted):
    notes = read(f"seen,k\n01/02/2024,1\n{last},2\n").notes
    assert any("'seen'" in note and "day first" in note for note in notes) == noted


@pytest.mark.slow
def test_a_stray_far_cell_is_named(read):
    with pytest.raises(RepauditError, match="XFD1048576"):
        read(_with_cells({"A1": "a", "A2": 1, "XFD1048576": "x"}))


def _with_cells(cells):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for address, value in cells.items():
        book.active[address] = value
    book.save(saved)
    return saved.getvalue()


def test_a_cell_may_be_a_whole_document(read):
    text = "word " * 40_000 + "\nend"
    assert as_lists(read(f'a,b\n"{text}",1\nx,2\n')) == {"a": [text, "x"], "b": [1, 2]}


@pytest.mark.parametrize("cell", ["$12.50", "12 €", "12%", "1.25D+01"])
def test_numbers_that_stay_text_get_a_note(read, cell):
    assert "Kept as text the numbers in 'a'" in read(f"a,b\n{cell},1\n").notes[0]
