"""The main journey in Firefox. Playwright drives only its own build of it, so this uses Selenium.

It needs Firefox and geckodriver, and so runs only when named, as `.ci/run firefox` does.
"""

import json
import shutil

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from selenium.common import WebDriverException
from selenium.webdriver import ActionChains, Firefox, FirefoxOptions, FirefoxService, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from shapely.geometry import shape

from benchmarks.editor import IN_PAGE, ON_SCREEN, PATIENCE, stroke_of
from edgewise import geometry, synthetic
from edgewise.webapp.cli import main


class Tab:
    def __init__(self, driver):
        self.driver = driver

    def wait(self, condition, message=""):
        waiting = WebDriverWait(self.driver, PATIENCE, 0.05, ignored_exceptions=[WebDriverException, OSError])
        return waiting.until(lambda _: condition(), message)

    def read(self, expression, argument=None):
        # Unlike `execute_script`, this imports the page's own modules, and not copies of them.
        call = f"({IN_PAGE.format(expression)})({json.dumps(argument)})"
        answer = self.driver.script.execute(f"async () => JSON.stringify(await {call} ?? null)")
        return json.loads(answer["value"])

    def until(self, condition):
        self.wait(lambda: self.read(f"Boolean({condition})"), f"never true: {condition}")

    def click(self, tag, name):
        path = f"(//{tag}[@aria-label='{name}' or contains(normalize-space(), '{name}')])[last()]"
        self.wait(lambda: self.driver.find_element(By.XPATH, path).click() or True, f"no {tag} {name}")

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def draw(self, points):
        self.until("!map.getView().getAnimating()")
        chain = ActionChains(self.driver, duration=0)
        mouse, (first, *rest) = chain.w3c_actions.pointer_action, self.read(ON_SCREEN, points.tolist())
        mouse.move_to_location(*first).pointer_down()
        for point in rest:
            mouse.move_to_location(*point)
        mouse.pointer_up()
        chain.perform()

    def export(self, choice, folder, pattern):
        self.press("e")
        self.click("label", choice)
        self.click("button", "Download")

        def downloaded():
            whole = [path for path in folder.glob(pattern) if path.stat().st_size]
            return not any(folder.glob("*.part")) and whole

        return self.wait(downloaded, f"no download of {pattern}")[0]


@pytest.fixture
def firefox(server, tmp_path):
    options, errors = FirefoxOptions(), []
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
    options.enable_bidi = True
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with Firefox(options, FirefoxService(shutil.which("geckodriver"))) as driver:
        driver.script.add_javascript_error_handler(errors.append)
        driver.set_window_size(1280, 800)
        driver.get(server.link)
        yield Tab(driver)
    assert errors == []


def test_from_a_rough_stroke_to_the_same_labels_on_the_command_line(firefox, scene, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", scene.image.pixels[..., 0])
    tifffile.imwrite(tmp_path / "b.tif", synthetic.cells((256, 256), seed=1)[0])

    firefox.click("button", "New project")
    firefox.wait(lambda: firefox.driver.switch_to.active_element.tag_name == "input")
    firefox.press("Nuclei", Keys.ENTER)
    # WebDriver cannot work the system's dialog, only an input that is in the page.
    firefox.read("void (HTMLInputElement.prototype.click = function () { document.body.append(this); })")
    firefox.click("button", "Choose images")
    chooser = firefox.wait(lambda: firefox.driver.find_element(By.CSS_SELECTOR, "input[type=file]"))
    chooser.send_keys(f"{tmp_path / 'a.tif'}\n{tmp_path / 'b.tif'}")
    firefox.until("store.history.value && store.images.value.length === 2")

    truths = geometry.vectorize(scene.labels, smooth=True)
    tracings = synthetic.rough_tracings(scene.labels, 3, wobble=2, shift=2)
    for tracing in tracings:
        firefox.draw(stroke_of(tracing))
    firefox.until("!store.outbox.entries.value.length")
    firefox.driver.refresh()
    firefox.until("store.annotations.value.size === 3 && store.proposals.value.size")
    saved = firefox.read("[...store.annotations.value.values()].sort((a, b) => a.order - b.order)")
    for tracing, outline in zip(tracings, saved, strict=True):
        truth = truths[int(tracing.name)]
        assert (shape(outline["geometry"]) ^ truth).area < (tracing.geometry.buffer(0) ^ truth).area

    proposal = firefox.read("[...store.proposals.value.values()][0].geometry")
    firefox.draw(np.array(shape(proposal).point_on_surface().coords))
    firefox.until("store.selection.value.length")
    firefox.press(Keys.ENTER)
    firefox.until("store.annotations.value.size === 4 && !store.outbox.entries.value.length")

    model = firefox.export("For other projects", tmp_path, "*.edgewise")
    firefox.click("a", "b.tif")
    firefox.until("store.image.value.name === 'b.tif' && store.history.value")
    in_browser = tifffile.imread(firefox.export("Labels, TIFF", tmp_path, "b_labels.tif"))
    arguments = ["segment", model, tmp_path / "b.tif", "-o", tmp_path / "out"]
    assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 0
    assert in_browser.max() > 5
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out" / "b_labels.tif"), in_browser)
