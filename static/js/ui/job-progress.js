import { html } from "../../vendor/preact.js";
import { percent } from "../format-text.js";
import { cancelJob } from "../jobs.js";
import { Button } from "./controls.js";

/** A job's progress bar, with a Cancel button. @param {{job: import("../types.js").Job, label: string}} props */
export const JobProgress = ({ job, label }) => html`<div class="row">
  <progress class="grow" value=${job.progress} aria-label=${label} />
  <span class="number">${percent(job.progress)}</span>
  <${Button} onClick=${() => cancelJob(job)}>Cancel<//>
</div>`;
