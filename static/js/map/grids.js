import { Feature, MultiLineString, VectorImageLayer, VectorSource } from "../../vendor/ol.js";
import { effect, signal } from "../../vendor/preact.js";
import { api, imagePath } from "../api.js";
import { refresher } from "../store/refresher.js";
import { store } from "../store.js";
import { toMap } from "./coordinates.js";
import { bindLayer, gridsVisible } from "./layers.js";
import { map } from "./map.js";
import { COLORS, hairStyle } from "./styles.js";

/** @import { Point } from "../types.js" */
/** @typedef {{closed: boolean, grid: Point[][], corrected_grid: Point[][]}} Grids */

/** Tracings in view whose grids the server left out. */
export const gridsOmitted = signal(0);

/** A grid's rows, and the lines through their ends and their middles. @param {Point[][]} rows @param {boolean} closed */
function toMesh(rows, closed) {
  const round = closed ? [...rows, rows[0]] : rows;
  const rails = [0, 0.5, 1].map((t) =>
    round.map(([a, b]) => [a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1])]),
  );
  return new Feature(new MultiLineString([...rows, ...rails].map((points) => points.map(toMap))));
}

/** Draw the grids of the tracings in view, before and after correction. */
export function showGrids() {
  const [before, after] = /** @type {const} */ (["grid", "correctedGrid"]).map((name) => {
    const source = new VectorSource();
    map.addLayer(bindLayer(name, new VectorImageLayer({ source, style: hairStyle(COLORS[name]) })));
    return source;
  });

  /** @param {Grids[]} grids */
  function show(grids, omitted = 0) {
    before.clear();
    after.clear();
    before.addFeatures(grids.map(({ grid, closed }) => toMesh(grid, closed)));
    after.addFeatures(grids.map(({ corrected_grid, closed }) => toMesh(corrected_grid, closed)));
    gridsOmitted.value = omitted;
  }

  const loader = refresher(async (cancelled) => {
    const [left, top, right, bottom] = store.view.peek();
    const answer = await api.get(
      imagePath(store.image.peek(), "grids"),
      { left, top, right, bottom },
      cancelled,
    );
    show(answer.grids, answer.omitted);
  });

  effect(() => {
    store.planeKey.value;
    show([]);
    return loader.cancel;
  });
  effect(() => {
    if (!gridsVisible.value) show([]);
    else if (store.history.value && store.view.value) loader.refresh();
  });
}
