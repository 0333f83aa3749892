from tests.platforms import table
from tests.platforms.kit import cases


def test_the_page_shows_what_the_definitions_say():
    page = table.PAGE.read_text()
    assert page.count("| `cisco_ios` |") == 1
    assert page == table.current_page(), "run `python -m tests.platforms.table`"


def test_a_platform_that_claims_a_scripted_device_has_one():
    claimed = {each.name for each in table.platforms() if "scripted" in each.evidence}
    assert claimed and claimed <= {case.name for case in cases()}
