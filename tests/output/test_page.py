"""The html outputter, in a real browser."""

import re

import pytest

from sproxy.output import Style, outputter
from tests.conftest import program
from tests.output.browser import Browser
from tests.output.samples import DIFF, HOSTILE, campus, fleet, hostile, lldp, render, states

VISIBLE = """[...document.querySelectorAll(
".group:not([hidden]) .members > li:not([hidden]) .name")].map((name) => name.textContent)"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    started = Browser(program("chromium"), tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.fixture
def show(browser, tmp_path):
    def show(text, **options):
        (tmp_path / "page.html").write_text(text, "utf-8")
        browser.open(tmp_path / "page.html", **options)
        assert not browser.seen("Log.entryAdded") and not browser.seen("Runtime.exceptionThrown")
        assert len(browser.seen("Network.requestWillBeSent")) == 1
        return browser

    return show


def test_a_thousand_devices_are_summed_up_grouped_and_filtered(show):
    page = show(render("html", fleet(), test=True))
    assert page.ask("document.title") == "net.x: 40 of 1,000 devices not ok"
    tiles = page.ask("[...document.querySelectorAll('.tile')].map((tile) => tile.textContent)")
    assert tiles == ["10 failed", "30 unreachable", "301 would change", "659 ok"]
    heads = page.ask("[...document.querySelectorAll('.group b')].map((b) => b.textContent)")
    assert heads[:4] == ["10 devices", "30 devices", "290 devices", "fra-sw033"]
    assert len(page.ask(VISIBLE)) == 1000
    page.type("AMS-SW004")
    assert (page.ask(VISIBLE), page.ask("shown.value")) == (["ams-sw004"], "1 of 1,000")
    assert page.ask("document.querySelector('main').innerText").count("-sw") == 1
    page.type("ntp server")
    assert len(page.ask(VISIBLE)) == 290
    page.type("198.51.100.25:")
    assert page.ask(VISIBLE) == ["ams-sw100", "fra-sw101", "lon-sw102"]
    page.type("(*")
    assert (page.ask(VISIBLE), page.ask("none.hidden")) == ([], False)
    page.type("par-")
    page.ask("document.querySelector('.tile').click()")
    assert len(page.ask(VISIBLE)) == 10
    page.ask("fold.click()")
    assert not page.ask("document.querySelector('.group').open")


def rgb(page, selector, part):
    colour = page.ask(f"getComputedStyle(document.querySelector('{selector}')).{part}")
    return [int(number) for number in re.findall(r"\d+", colour)]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_diffs_are_coloured_and_readable_on_a_phone_in_both_schemes(show, scheme):
    results = [states("r1" * 90, ("ntp", True, "", {"diff": DIFF + "x" * 300}))]
    page = show(render("html", results), scheme=scheme, width=380)
    added, removed = (rgb(page, kind, "backgroundColor") for kind in (".add", ".del"))
    assert added[1] > added[0] and removed[0] > removed[1]
    ink = rgb(page, ".add", "color")
    assert (sum(ink) - sum(added)) * (1 if scheme == "dark" else -1) > 450
    assert page.ask("document.documentElement.scrollWidth") <= 380


def test_hostile_text_stays_text(show):
    results = list(hostile())
    page = show(render("html", results, function=HOSTILE[0], jid=HOSTILE[1]))
    names = page.ask(VISIBLE)
    assert len(names) == len(results) and {*HOSTILE[:3]} <= {*names}
    assert page.ask("[document.scripts.length, document.images.length, 'pwned' in window]") == [
        1,
        0,
        False,
    ]
    page.type(HOSTILE[1])
    assert len(page.ask(VISIBLE)) == 7
    page = show(outputter("html")(Style()).document([{text: text} for text in HOSTILE]))
    assert page.ask("document.querySelector('td').textContent") == HOSTILE[0]
    assert page.ask("document.scripts.length + document.images.length") == 1


def test_the_policy_would_stop_a_script_that_got_in(browser, tmp_path):
    text = render("html", []).replace("<main>", "<main><script>window.pwned = 1</script>")
    (tmp_path / "page.html").write_text(text, "utf-8")
    browser.open(tmp_path / "page.html")
    assert browser.ask("[document.scripts.length, 'pwned' in window]") == [2, False]


def test_the_map_of_200_devices_has_readable_names_and_shows_one_devices_links(show):
    page = show(render("html", lldp(campus()), function="net.lldp"))
    shown = "[...document.querySelectorAll('tr[data-ends]')].filter((r) => r.offsetHeight).length"
    assert page.ask(shown) == 398
    assert page.ask("""[...document.querySelectorAll(".node")].filter((node) => {
        const [box, text] = [...node.children].slice(1).map((e) => e.getBoundingClientRect());
        return text.height >= 12 && text.width <= box.width }).length""") == 200  # fmt: skip
    page.type("sw3-7")
    assert (page.ask(shown), page.ask("document.querySelectorAll('.node.near').length")) == (2, 3)


def test_names_in_the_map_stay_text(show):
    page = show(render("html", lldp(("r1", t, t, t) for t in HOSTILE), function="net.lldp"))
    assert page.ask(
        "[window.pwned, document.querySelectorAll('#map :is(img, script, b)').length]"
    ) == [None, 0]
    assert HOSTILE[0] in page.ask("document.querySelector('#map table').textContent")
