import assert from "node:assert/strict";
import { test } from "node:test";
import { closeAlongBorder } from "../../static/js/close-along-border.js";
import { boxOf, comesBack, contains, distance, polygon, pullVertex } from "../../static/js/geometry.js";

const image = { width: 100, height: 100 };
const arc = (turns, [x, y]) =>
  Array.from({ length: 61 }, (_, i) => (2 * Math.PI * turns * i) / 60).map((a) => [
    x + 20 * Math.cos(a),
    y + 20 * Math.sin(a),
  ]);

test("a stroke goes round an object if it comes most of the way back, or overshoots", () => {
  assert.deepEqual(
    [0.3, 0.5, 0.75, 1, 1.3].map((turns) => comesBack(arc(turns, [50, 50]))),
    [false, false, true, true, true],
  );
});

const closed = (points, excluded = []) => closeAlongBorder(points, { image, excluded, zoom: 3 });
/** What lies at least `inset` inside the image of a circle, from one end of it to the other. */
function cutCircle(centre, inset) {
  const circle = arc(1, centre);
  const isIn = (point) => point.every((value) => value >= inset && value <= 100 - inset);
  const out = circle.findIndex((point) => !isIn(point));
  return [...circle.slice(out), ...circle.slice(0, out)].filter(isIn);
}

test("a stroke round a cut object is closed along the edge, though it stops short of it", () => {
  for (const inset of [0, 3, 5])
    for (const depth of [0, 8, 15]) {
      assert.equal(boxOf(closed(cutCircle([50, depth], inset)))[1], 0);
      assert.equal(boxOf(closed(cutCircle([100 - depth, 50], inset)))[2], 100);
    }
});

test("a stroke from edge to edge takes in the corner between them", () => {
  for (const inset of [-3, 0, 5]) {
    assert.ok(contains(polygon(closed(cutCircle([4, 6], inset))), [0.1, 0.1]));
    assert.ok(contains(polygon(closed(cutCircle([95, 3], inset).reverse())), [99.9, 0.1]));
  }
});

test("a stroke that stops short of an excluded region is closed along it", () => {
  const bar = polygon([
    [0, 0],
    [100, 0],
    [100, 30],
    [0, 30],
  ]);
  assert.equal(boxOf(closed(arc(0.5, [50, 34]), [bar]))[1], 30);
});

test("a whole object near the edge, a line along it and a line across the image are left alone", () => {
  const across = [
    [0, 50],
    [50, 55],
    [100, 50],
  ];
  const along = [
    [20, 3],
    [40, 4],
    [60, 3],
  ];
  for (const points of [arc(0.9, [77, 50]), arc(1.05, [77, 50]), cutCircle([50, 23], 6), across, along])
    assert.equal(closed(points), null);
});

test("pulling a ring's first vertex keeps it closed, and leaves its far side alone", () => {
  const open = arc(1, [50, 50]).slice(0, -1);
  const ring = [...open, open[0]];
  const pulled = pullVertex(ring, 0, [6, 0], 10);
  const moved = pulled.map((point, i) => distance(point, ring[i]));
  assert.deepEqual([pulled.at(-1), moved[0], moved[30]], [pulled[0], 6, 0]);
  assert.ok(moved[2] > 0 && moved[2] < 6 && Math.abs(moved[2] - moved[58]) < 1e-9);
});
