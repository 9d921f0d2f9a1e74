"""Keyboards of other languages, a pen and fingers, as Chromium emulates them."""

import numpy as np
import pytest
import shapely

SQUARE = [(100, 100), (160, 100), (160, 160), (100, 160)]
CTRL, SHIFT = 2, 8
VIEW = "[...map.getView().getCenter(), zoom.value]"


@pytest.fixture
def devices(editor):
    return editor.page.context.new_cdp_session(editor.page)


def test_shortcuts_work_on_keyboards_of_other_languages(editor, devices):
    def press(key, code, modifiers=0):
        devices.send(
            "Input.dispatchKeyEvent", {"type": "keyDown", "key": key, "code": code, "modifiers": modifiers}
        )

    def tool_after(key, code):
        press(key, code)
        return editor.read("(await import('/static/js/tools/tool.js')).activeTool.value.key")

    assert tool_after("м", "KeyV") == "V"  # Russian
    assert tool_after("β", "KeyB") == "B"  # Greek
    assert tool_after("'", "KeyW") == "W"  # Hebrew
    assert tool_after("t", "KeyK") == "T"  # Dvorak
    assert tool_after(",", "KeyM") == "T"  # French

    editor.draw(SQUARE)
    assert len(editor.saved()) == 1
    press("я", "KeyZ", CTRL)
    assert editor.saved() == []
    press("Я", "KeyZ", CTRL | SHIFT)
    assert len(editor.saved()) == 1

    fitted = editor.read("zoom.value")
    press("-", "Digit6")  # French, where the digits need Shift
    editor.until(f"zoom.value < {fitted} / 1.5")
    press("à", "Digit0")
    editor.until(f"Math.abs(zoom.value - {fitted}) < 1e-6")


def test_a_pen_traces_beside_a_resting_hand_and_two_fingers_zoom(editor, devices):
    def pen(phase, point, buttons=1):
        where = {"x": point[0], "y": point[1], "button": "left" if buttons or phase != "Moved" else "none"}
        event = {"type": f"mouse{phase}", "pointerType": "pen", "buttons": buttons}
        devices.send("Input.dispatchMouseEvent", event | where)

    def touch(phase, *points):
        touches = [{"id": id, "x": x, "y": y} for id, (x, y) in enumerate(points)]
        devices.send("Input.dispatchTouchEvent", {"type": f"touch{phase}", "touchPoints": touches})

    corners = editor.on_screen(SQUARE)
    hand = np.array(editor.on_screen([(200, 200), (220, 210)]))
    view = editor.read(VIEW)

    touch("Start", hand[0])  # The hand lands first, slides, lifts, and is then rejected by the system.
    pen("Moved", corners[0], buttons=0)
    pen("Pressed", corners[0])
    touch("Move", hand[0] + 30)
    pen("Moved", corners[1])
    touch("End")
    pen("Moved", corners[2])
    touch("Start", *hand)
    touch("Move", hand[0] - 30, hand[1] + 30)
    touch("Cancel")
    pen("Moved", corners[3])
    pen("Released", corners[3], buttons=0)

    [outline] = editor.saved()
    assert shapely.Polygon(outline["tracing"]["coordinates"]).hausdorff_distance(shapely.Polygon(SQUARE)) < 1
    assert editor.read(VIEW) == view

    touch("Start", hand[0])
    for step in range(1, 5):
        touch("Move", hand[0] - 20 * step)
    touch("End")
    editor.until(f"map.getView().getCenter()[0] > {view[0]} + 10")
    assert editor.read("zoom.value") == view[2]

    touch("Start", *hand)
    for step in range(1, 5):
        touch("Move", hand[0] - 10 * step, hand[1] + 10 * step)
    touch("End")
    editor.until(f"zoom.value > 1.5 * {view[2]}")
    assert editor.saved() == [outline]
