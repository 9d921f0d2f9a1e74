import assert from "node:assert/strict";
import { test } from "node:test";
import { wireTree } from "../../static/js/tools/wire-tree.js";

const base64 = (bytes) => Buffer.from(bytes).toString("base64");
// The anchor is the top-left sample, and the boundary runs along the top row and down the right.
const tree = wireTree({
  corner: [11, 21],
  step: 2,
  width: 3,
  height: 2,
  steps: base64([4, 3, 3, 1, 0, 1]),
  strength: base64([200, 200, 200, 0, 0, 200]),
});

test("a path runs from the anchor along the steps", () => {
  assert.equal(tree.pathTo([15, 23]).join(" "), "11,21 13,21 15,21 15,23");
});

test("beyond the tree the wire goes on straight", () => {
  assert.equal(tree.pathTo([40, 23]).slice(-2).join(" "), "15,23 40,23");
});

test("a point clings to the nearest boundary, if there is one within reach", () => {
  assert.deepEqual(tree.cling([11, 23], 2), [11, 21]);
  assert.deepEqual(tree.cling([11, 60], 2), [11, 60]);
});
