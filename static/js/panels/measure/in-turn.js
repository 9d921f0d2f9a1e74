import { createQueue } from "../../queue.js";

/** Leaving a field and clicking a button are one gesture, and the click must see what was typed. */
export const inTurn = createQueue();
