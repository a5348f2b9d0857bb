import random

import pytest

from airflow_provider_rentgen.errors import InputError
from airflow_provider_rentgen.store.database import copy_text

PIECES = [*map(chr, range(1, 33)), *"\\\"',[]{}.nNu\x7f\u2028é😀", "null", "\\.", "\r\n", "\\u0000", "\\u0041", "]\n["]


@pytest.mark.parametrize("seed", range(3))
def test_any_cells_reach_postgres_unchanged(database, seed):
    chance = random.Random(seed)

    def text():
        return None if chance.random() < 0.1 else "".join(chance.choices(PIECES, k=chance.randrange(6)))

    rows = [(text(), number, text()) for number in range(3000)]
    database.execute("CREATE TEMP TABLE cells (first text, number integer, last text)")
    database.copy("COPY cells FROM STDIN", copy_text(rows))
    assert database.rows("SELECT * FROM cells ORDER BY number") == rows


def test_a_nul_is_refused():
    with pytest.raises(InputError, match="NUL"):
        copy_text([("a\\\0",)])
