import assert from "node:assert/strict";
import { test } from "node:test";
import { distance, goesRound, pullVertex } from "../../static/js/geometry.js";

const image = { width: 100, height: 100 };
const arc = (turns, [x, y]) =>
  Array.from({ length: 61 }, (_, i) => (2 * Math.PI * turns * i) / 60).map((a) => [
    x + 20 * Math.cos(a),
    y + 20 * Math.sin(a),
  ]);

test("a stroke goes round an object if it comes most of the way back, or overshoots", () => {
  assert.deepEqual(
    [0.3, 0.5, 0.75, 1, 1.3].map((turns) => goesRound(arc(turns, [50, 50]), image, 2)),
    [false, false, true, true, true],
  );
});

test("half a circle goes round an object that the image's edge cuts", () => {
  assert.ok(goesRound(arc(0.5, [50, 0]), image, 2));
});

test("two points go round nothing", () => {
  assert.ok(
    !goesRound(
      [
        [10, 0],
        [20, 0],
      ],
      image,
      2,
    ),
  );
});

test("pulling a ring's first vertex keeps it closed, and leaves its far side alone", () => {
  const open = arc(1, [50, 50]).slice(0, -1);
  const ring = [...open, open[0]];
  const pulled = pullVertex(ring, 0, [6, 0], 10);
  const moved = pulled.map((point, i) => distance(point, ring[i]));
  assert.deepEqual([pulled.at(-1), moved[0], moved[30]], [pulled[0], 6, 0]);
  assert.ok(moved[2] > 0 && moved[2] < 6 && Math.abs(moved[2] - moved[58]) < 1e-9);
});
