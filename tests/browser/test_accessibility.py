import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect


def serious_findings(page):
    return [
        f"{violation['id']}: {node['html']}"
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_no_screen_has_a_serious_finding(trained, theme):
    page = trained.page
    page.emulate_media(color_scheme=theme)
    trained.read("store.select([store.proposals.value.values().next().value])")
    findings = []
    for tab in page.get_by_role("tab").all():
        tab.click()
        findings += serious_findings(page)
    for key in "e?":
        trained.press(key)
        expect(page.get_by_role("dialog")).to_be_visible()
        findings += serious_findings(page)
        trained.press("Escape")
    page.get_by_role("link", name="Edgewise").click()
    expect(page.get_by_role("heading", name="Projects")).to_be_visible()
    assert findings + serious_findings(page) == []
