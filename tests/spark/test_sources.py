"""Files as people save them give the rows of a clean one, or a message that names the cause."""

import gzip
from datetime import date

import pytest

from airflow_provider_rentgen.errors import RentgenError
from airflow_provider_rentgen.pipelines import Pipeline, Read, Write

pytestmark = pytest.mark.spark

COLUMNS = {"order_id": "int", "note": "string", "price": "double", "day": "date"}
HEADER, FIRST, SECOND = "order_id,note,price,day\n", "1,007,1234.5,2026-02-01\n", '2,"café ""x"", C:\\",,2026-02-13\n'
CLEAN = HEADER + FIRST + SECOND
ROWS = [(1, "007", 1234.5, date(2026, 2, 1)), (2, 'café "x", C:\\', None, date(2026, 2, 13))]
GERMAN = 'order_id;note;price;day\n1;007;1.234,5;01.02.2026\n2;"café ""x"", C:\\";;13.02.2026\n'


@pytest.fixture
def read(spark, tmp_path):
    from airflow_provider_rentgen.pipelines.engine.failures import blamed_on

    def rows(*contents, suffix="", **options):
        for number, content in enumerate(contents):
            (tmp_path / f"{number}{suffix}").write_bytes(content.encode() if isinstance(content, str) else content)
        step = Read("orders", **{"path": tmp_path, "format": "csv", "columns": COLUMNS, **options})
        frame = Pipeline("test", [step, Write("out", path="/unused")]).frames(spark)["orders"]
        with blamed_on("orders"):
            return sorted(map(tuple, frame.collect()))

    return rows


SAME = {
    "clean": (CLEAN, {}),
    "byte order mark": (CLEAN.encode("utf-8-sig"), {}),
    "mark and quoted header": (CLEAN.replace("order_id", '"order_id"').encode("utf-8-sig"), {}),
    "Windows line ends": (CLEAN.replace("\n", "\r\n"), {}),
    "old Mac line ends": (CLEAN.replace("\n", "\r"), {}),
    "no last line end": (CLEAN.rstrip(), {}),
    "empty rows": ("\n" + HEADER + "\n,,,\n" + FIRST + "  \n" + SECOND + ",,\n\n", {}),
    "title rows": ("Orders, February\n\n  \n,,,\n#internal\n" + CLEAN, {}),
    "Excel's hint": ("sep=,\r\n" + CLEAN.replace("\n", "\r\n"), {}),
    "header as typed": ("Order ID, Note ,PRICE,Day\n" + FIRST + SECOND, {}),
    "spaces after commas": (HEADER + FIRST.replace(",", ", ") + SECOND.replace(",", ", ", 1), {}),
    "empty last columns": (CLEAN.replace("\n", ",,\n"), {}),
    "other order, and more": (
        'day,x,price,note,order_id\n2026-02-01,a,"1,234.50",007,1\n2026/2/13,b,N/A,"café ""x"", C:\\",2.0\n',
        {},
    ),
    "header repeated": (HEADER + FIRST + HEADER + SECOND, {}),
    "tabs": (GERMAN.replace(";", "\t"), {"date_format": "dd.MM.yyyy"}),
    "German Excel": (GERMAN.encode("cp1252"), {"date_format": "dd.MM.yyyy", "encoding": "windows-1252"}),
    "UTF-16": (CLEAN.encode("utf-16"), {"encoding": "UTF-16"}),
    "gzip": (gzip.compress(CLEAN.encode()), {"suffix": ".gz"}),
}
REFUSED = {
    "ambiguous date": (HEADER + "1,a,2,01/02/2026\n", "column 'day' holds '01/02/2026'.*date_format"),
    "day number": (HEADER + "1,a,2,46054\n", "column 'day' holds '46054'"),
    "ambiguous number": (HEADER + '1,a,"1,234",2026-02-01\n', "column 'price' holds '1,234'.*decimal_mark"),
    "ambiguous among semicolons": ("order_id;note;price;day\n1;a;1.234;2026-02-01\n", "holds '1.234'.*decimal_mark"),
    "total row": (CLEAN + "Total,,1234.5,\n", "column 'order_id' holds 'Total'"),
    "stray comma": (HEADER + "1,a,b,2,2026-02-01\n", "the row '1,a,b,2,2026-02-01.*header's 4 fields"),
    "unclosed quote": (HEADER + '1,"a,2,2026-02-01\n' + FIRST, "stray delimiter or quote"),
    "other encoding": (CLEAN.encode("cp1252"), "is not UTF-8.*windows-1252"),
    "UTF-16 unannounced": (CLEAN.encode("utf-16"), "field 'encoding': the file is not UTF-8"),
    "missing column": (CLEAN.replace("price", "cost"), "no column 'price'. Its header reads .*'cost'"),
    "no header": (FIRST + SECOND, "no column 'order_id'"),
    "column twice": ("order_id,note,price,day,Note\n", "has 'note' twice"),
    "empty": ("", "the file is empty"),
}


@pytest.mark.parametrize("name", SAME)
def test_csv_gives_the_same_rows(read, name):
    content, options = SAME[name]
    assert read(content, **options) == ROWS


@pytest.mark.parametrize("name", REFUSED)
def test_csv_is_refused_with_its_cause(read, name):
    content, message = REFUSED[name]
    with pytest.raises(RentgenError, match=f"^step 'orders'.*{message}"):
        read(content)


def test_csv_keeps_line_breaks_between_quotes(read):
    assert read(HEADER + '1,"two\nlines",2,2026-02-01\n')[0][1] == "two\nlines"


def test_a_folder_of_csv_files_must_share_its_header(read):
    assert read(HEADER + FIRST, HEADER.upper() + SECOND, HEADER) == ROWS
    with pytest.raises(RentgenError, match="same header"):
        read(HEADER + FIRST, "order_id,price,note,day\n2,5,6,2026-02-13\n")


ONE = '{"order_id": 1, "note": "007", "price": 1234.5, "day": "2026-02-01"}'
TWO = '{"order_id": "2", "note": "café \\"x\\", C:\\\\", "day": "2026-02-13"}'


@pytest.mark.parametrize(
    "text", [f"{ONE}\n{TWO}\n", f"\ufeff{ONE}\r\n\r\n{TWO}", f"[{ONE},{TWO}]", f"\ufeff\n[\n {ONE},\n {TWO}\n]\n"]
)
def test_json_is_lines_or_an_array(read, text):
    assert read(text, format="json") == ROWS


def test_broken_json_is_refused(read):
    with pytest.raises(RentgenError, match=r"step 'orders'.*(?i:malformed)"):
        read(f"{ONE}\n{TWO[:20]}\n", format="json")


def test_a_missing_path_is_named(read, tmp_path):
    with pytest.raises(RentgenError, match=r"step 'orders'.*does not exist.*absent"):
        read(path=tmp_path / "absent")
