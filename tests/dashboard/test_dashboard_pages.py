"""The pages, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import GROUP, NAMES, REFUSED, THRESHOLD, TOKEN, serving
from support.harness import long_csv, polls

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the policy, or a request to another host."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
    page.on("console", lambda line: "Failed to load" in line.text or faults.append(line.text))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    yield page
    page.context.close()
    assert not faults


def follow(page, text):
    page.get_by_role("link", name=text, exact=True).click()


def figures(page):
    """A chart's minimum, mean, maximum and number of samples."""
    return expect(page.locator(".tile .value"))


@pytest.mark.parametrize("name", NAMES)
def test_any_name_can_be_found_and_charted(page, server, name):
    page.goto(server.url("search"))
    page.get_by_role("searchbox").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator(".names a")).to_have_text([name])
    follow(page, name)
    expect(page.locator(".plot canvas")).to_be_visible()
    expect(page.locator("h1")).to_have_text(name)
    expect(page.locator(".tile .value").first).to_have_text(str(10 * NAMES.index(name)))
    expect(page.locator(".rules")).to_have_text(f"{THRESHOLD}: above 90")
    expect(page.locator("main img, main i")).to_have_count(0)


def test_a_chart_changes_tier_zooms_and_is_shared(page, server):
    page.goto(server.url("chart", resource=NAMES[2]))
    follow(page, "1y")
    expect(page.locator("main")).to_contain_text("band of each day")
    figures(page).to_have_text(["20", "23", "26", "4"])
    follow(page, "1h")
    figures(page).to_have_text(["24", "25", "26", "2"])
    area = page.locator(".u-over").bounding_box()
    page.mouse.move(area["x"] + area["width"] * 0.25, area["y"] + 50)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] * 0.76, area["y"] + 50, steps=3)
    page.mouse.up()
    figures(page).to_have_text(["24", "24", "24", "1"])
    shared = page.get_by_role("link", name="Link to this exact range").evaluate("a => a.href")
    page.goto("about:blank")
    page.goto(shared)
    figures(page).to_have_text(["24", "24", "24", "1"])


def test_a_group_leads_to_the_ranking_of_its_members(page, server):
    page.goto(server.url("search"))
    follow(page, GROUP)
    figures(page).to_have_text(["0", "19.63", "95", "8"])
    follow(page, "Rank its members")
    expect(page.locator("td a")).to_have_text(NAMES[:2])
    page.locator("select[name=order]").select_option("lowest")
    expect(page.locator("td a")).to_have_text(NAMES[1::-1])
    page.locator("select[name=by]").select_option("p95")
    expect(page.locator("main .notice")).to_contain_text("one whole day")
    follow(page, "day")
    expect(page.locator("td.strong")).to_have_text(["16", "95"])


def test_violations_are_in_the_channels_zone_and_lead_to_charts(page, server):
    page.goto(server.url("violations"))
    expect(page.locator("td a")).to_have_text([NAMES[4], NAMES[0]])
    expect(page.locator("tbody tr").last.locator("td")).to_have_text(
        ["critical", THRESHOLD, NAMES[0], "load", "2025-03-02 19:30", "30 min", "95"]
    )
    follow(page, NAMES[4])
    figures(page).to_have_text(["40", "56.25", "99", "4"])


def test_files_set_aside(page, server, filled):
    page.goto(server.url("files"))
    expect(page.get_by_role("heading", name=REFUSED)).to_be_visible()
    expect(page.locator("pre")).to_have_text(filled.error(REFUSED))
    expect(page.locator("code")).to_contain_text("<u>high</u>")


def test_the_flow_is_live_and_says_when_it_is_not(page, home):
    home.configure(
        '[[preaggregator]]\nname = "ams"\n'
        '[[canister]]\nname = "ams-1"\npath = "ams-1"\npreaggregator = "ams"\n'
    )
    (home.path / "ams-1/do").mkdir(parents=True)
    home.run()
    page.clock.install()
    with serving(home) as server:
        page.goto(server.url())
        stage = page.locator(".stage").filter(has=page.get_by_text("collector", exact=True))
        expect(stage.locator(".backlog")).to_have_text("0 waiting")
        expect(page.locator("tbody td:first-child")).to_have_text(["ams", "ams-1"])
        home.drop("new.csv", long_csv(*polls(2)))
        page.clock.fast_forward(5000)
        expect(stage.locator(".backlog")).to_have_text("1 waiting")
        page.route("**/api/*", lambda route: route.abort())
        page.clock.fast_forward(5000)
        expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_a_shared_link_asks_for_the_token_and_never_holds_it(page, guarded):
    shared = guarded.url("chart", resource=NAMES[3])
    page.goto(shared)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    figures(page).to_have_text(["30", "33", "36", "4"])
    assert page.url == shared and TOKEN not in page.content()
