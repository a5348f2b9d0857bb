import re
from pathlib import Path

from airflow_provider_rentgen.settings import all_settings

DOCS = Path(__file__).parents[1] / "docs"


def test_the_settings_page_lists_every_setting_with_its_default_and_no_other():
    rows = re.findall(r"^\| `(\w+)` \| (?:`(.*?)` )?\|", (DOCS / "settings.md").read_text(), flags=re.MULTILINE)
    assert dict(rows) == {setting.name: setting.default for setting in all_settings()}
