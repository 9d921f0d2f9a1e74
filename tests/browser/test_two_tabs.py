"""What you see is what is saved, whatever the connection does. The user and the model are in two_tabs.js."""

from base64 import b64encode
from pathlib import Path

import shapely
from shapely.geometry import mapping

from benchmarks.editor import as_upload
from edgewise import geometry

# The store waits a second before it tries again, which would be most of the test's time.
QUICK_RETRIES = """
const slow = setTimeout;
window.setTimeout = (run, delay) => slow(run, delay === 1000 ? 25 : delay);
"""


def lone_nuclei(labels):
    """The four that lie farthest from the others and from the edge."""
    found = list(geometry.vectorize(labels, smooth=True).values())
    edge = geometry.image_box(labels.shape).exterior
    found.sort(key=lambda area: -min(area.distance(o) for o in [edge, *found] if o is not area))
    return [
        {
            "geometry": mapping(area),
            "surroundings": mapping(area.buffer(3)),
            "centre": area.centroid.coords[0],
            "reach": shapely.minimum_bounding_radius(area) + 3,
        }
        for area in found[:4]
    ]


def test_both_tabs_and_the_database_agree_with_what_the_user_saw(tab, scene, model_path, expected_errors):
    expected_errors += ["409", "422"]
    project = tab.api("POST", "/projects", {"name": "Nuclei"})["id"]
    files = (as_upload(name, scene.image.pixels[..., 0]) for name in ("a.tif", "b.tif"))
    images = [tab.api("POST", f"/projects/{project}/images", multipart={"file": f})["id"] for f in files]
    tab.page.add_init_script(QUICK_RETRIES)
    tab.page.route("**/blank", lambda route: route.fulfill(body="", content_type="text/html"))
    tab.page.route(
        "**/two_tabs.js", lambda route: route.fulfill(path=Path(__file__).with_name("two_tabs.js"))
    )
    tab.page.goto(f"{tab.origin}/blank")

    done = tab.page.evaluate(
        "async (setting) => (await import('/two_tabs.js')).work(setting)",
        {
            "seed": 0,
            "count": 250,
            "projectId": project,
            "imageIds": images,
            "objects": lone_nuclei(scene.labels),
            "model": b64encode(model_path.read_bytes()).decode(),
        },
    )
    assert all(done.values()), done
