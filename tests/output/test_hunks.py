import pytest

from sproxy.output.human.hunks import without_context


def test_a_change_keeps_its_sections_and_loses_its_neighbours():
    diff = (
        "@@ -6,2 +6,3 @@\n dns domain example.com\n+ntp server 192.0.2.7\n !\n"
        "@@ -40,5 +41,5 @@\n    mtu 9000\n !\n interface Ethernet2\n    description a\n-   shutdown"
    )
    assert without_context(diff) == "+ntp server 192.0.2.7\n interface Ethernet2\n-   shutdown"


@pytest.mark.parametrize(
    "diff",
    [
        "@@ -40,2 +40,1 @@\n    description a\n-   shutdown",
        "@@ -4,2 +4,3 @@\n banner login\n+Keep out\n EOF",
        "--- a\n+++ b\n@@ -1,1 +1,2 @@\n one\n+two",
        "[edit system ntp]\n     server 192.0.2.1;\n+    server 192.0.2.7;",
    ],
)
def test_a_diff_whose_context_is_needed_stays_whole(diff):
    assert without_context(diff) == diff
