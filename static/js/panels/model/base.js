import { html } from "../../../vendor/preact.js";
import { api } from "../../api.js";
import { plural } from "../../format-text.js";
import { store } from "../../store.js";
import { Button } from "../../ui/controls.js";
import { askToConfirm } from "../../ui/dialog.js";
import { versionName } from "./versions.js";

/** @import { Model } from "../../types.js" */

/** @param {Model} base */
function askToStartAfresh(base) {
  const paragraphs = [
    `The next model will know nothing of the ${plural(base.outlines, "outline")} behind ${versionName(base)}.`,
    "That one stays under Versions. Restore it to build on it again.",
  ];
  const start = () => api.delete(`/projects/${store.projectId.peek()}/base`);
  askToConfirm({ title: "Learn from your outlines alone?", verb: "Start afresh", paragraphs }, start);
}

/** The uploaded model that learning refines, if any, and the way to do without it. */
export function Base() {
  const { base, model } = store.status.value ?? {};
  if (!base) return null;
  const isNew = model?.description.built_on?.new_look;
  return html`<div class="row">
    <p class="muted grow">
      ${
        model?.id === base.id
          ? "What you trace will refine this model."
          : `Builds on ${versionName(base)}, which gave ${base.outlines} of them${isNew ? " but made little of these images" : ""}.`
      }
    </p>
    <${Button} kind="quiet" onClick=${() => askToStartAfresh(base)}>Start afresh<//>
  </div>`;
}
