import { createQueue } from "../../serial-queue.js";

/** Leaving a field and clicking a button are one gesture, and the click must see what was typed. */
export const enqueue = createQueue();
