import { effect, untracked } from "../../vendor/preact.js";
import { store } from "../store.js";
import { showCheckFrame } from "./check-frame.js";
import { flipBox } from "./coordinates.js";
import { showHint } from "./first-stroke-hint.js";
import { showGrids } from "./grids.js";
import { showSelection, showSettling } from "./highlights.js";
import { map, resetView } from "./map.js";
import { showMended } from "./mended.js";
import { ignoreRestingHand } from "./resting-hand.js";
import { showShapes } from "./shapes.js";
import { showTiles } from "./tiles.js";

/** Let the map show the store. */
export function setUpMap() {
  showTiles();
  showShapes();
  showMended();
  showGrids();
  showCheckFrame();
  showSelection();
  showSettling();
  showHint();
  ignoreRestingHand();
  map.on("moveend", reportView);
}

function reportView() {
  store.view.value = flipBox(map.getView().calculateExtent());
}

/** Put the map in an element, and frame each image that opens. Returns the way to take it out. @param {HTMLElement} element */
export function mountMap(element) {
  map.setTarget(element);
  const stop = effect(() => {
    const image = store.stackViewKey.value && store.image.peek();
    if (!image) return;
    untracked(() => resetView(image));
    reportView();
  });
  return () => {
    stop();
    map.setTarget(undefined);
  };
}
