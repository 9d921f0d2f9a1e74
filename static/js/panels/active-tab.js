import { signal } from "../../vendor/preact.js";

/** The tab that the right-hand panel shows. */
export const activeTab = signal(/** @type {"Layers" | "Review" | "Model" | "Measure"} */ ("Layers"));
