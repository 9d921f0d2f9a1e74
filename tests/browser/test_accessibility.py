from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

# The themes differ in their colours alone.
RULES = {"light": {}, "dark": {"runOnly": ["color-contrast", "link-in-text-block"]}}
# What a tab shows only when its data has arrived.
LOADED = {"Layers": "Overlays", "Review": "chance of a mistake", "Model": "In use", "Measure": "Download for"}


def serious_findings(page):
    findings = []
    for theme, rules in RULES.items():
        page.emulate_media(color_scheme=theme)
        findings += [
            f"{theme}, {violation['id']}: {node['html']}"
            for violation in Axe()
            .run(page, options={"resultTypes": ["violations"]} | rules)
            .response["violations"]
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"]
        ]
    return findings


def test_no_screen_has_a_serious_finding_in_either_theme(trained):
    page = trained.page
    trained.read("store.select([store.proposals.value.values().next().value])")
    findings = []
    for tab in page.get_by_role("tab").all():
        tab.click()
        expect(page.get_by_role("tabpanel")).to_contain_text(LOADED[tab.inner_text()])
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        findings += serious_findings(page)
    for key in "e?":
        trained.press(key)
        expect(page.get_by_role("dialog")).to_be_visible()
        findings += serious_findings(page)
        trained.press("Escape")
    page.get_by_role("link", name="Edgewise").click()
    expect(page.get_by_role("heading", name="Projects")).to_be_visible()
    assert findings + serious_findings(page) == []
