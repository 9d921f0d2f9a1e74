// The toolbar's tools. A new one is a file in this folder and a line here.
export { background } from "./background.js";
export { hole } from "./hole.js";
export { link } from "./link.js";
export { merge } from "./merge.js";
export { pick } from "./pick.js";
export { redraw } from "./redraw.js";
export { completeRegion, excludedRegion } from "./regions.js";
export { select } from "./select.js";
export { split } from "./split.js";
export { trace, traceOpen, tracePoints } from "./trace.js";
export { wire } from "./wire.js";
