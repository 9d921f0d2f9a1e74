import { acceptConfident } from "../review/confident.js";
import { nextPlace } from "../review/tour.js";
import { hole } from "./hole.js";
import { merge } from "./merge.js";
import { pick } from "./pick.js";
import { redraw } from "./redraw.js";
import { split } from "./split.js";
import { wire } from "./wire.js";

export const reviewTools = [pick, wire, split, merge, redraw, hole];

export const reviewActions = [nextPlace, acceptConfident];
