import { html } from "../../vendor/preact.js";
import { addModel } from "../file-import.js";
import { pickFiles } from "../file-picking.js";
import { plural } from "../format-text.js";
import { isActive } from "../jobs.js";
import { downloadModel, resnap, start } from "../model-actions.js";
import { store } from "../store.js";
import { Button, TaskButton } from "../ui/controls.js";
import { Disclosure, Empty, Note, Section } from "../ui/panel-blocks.js";
import { AdvancedPanel } from "./model/advanced.js";
import { Base } from "./model/base.js";
import { ClassAccuracy } from "./model/class-accuracy.js";
import { HeldOutScore } from "./model/score.js";
import { SegmentAll } from "./model/segment-all.js";
import { Versions, versionName } from "./model/versions.js";
import { WhatToLearn } from "./model/what-to-learn.js";

/** @import { Model } from "../types.js" */

function Trouble() {
  const { model, training, auto_train: learning } = store.status.value ?? {};
  if (!learning) {
    return html`<${Note}><p>Learning is paused${model && ", so that this version stays in use"}.</p>
      <${Button} icon="Play" onClick=${() => start("train")}>Resume learning<//><//>`;
  }
  return (
    training?.state === "failed" &&
    html`<${Note} warning><p>${training.error}</p>
    <${Button} icon="RefreshCw" onClick=${() => start("train")}>Try again<//><//>`
  );
}

/** What outlines the objects, or why nothing can. @param {{model: Model}} props */
function InUse({ model }) {
  const { in_use: inUse } = model.description;
  if (!store.status.value?.lacks_weights) return inUse && html`<p class="muted">${inUse}</p>`;
  if (store.jobOf("weights"))
    return html`<p class="muted">This model needs SAM 2.1, which is being downloaded.</p>`;
  return html`<${Note} warning><p>This model cannot find objects without the weights of SAM 2.1, which are not on
    this computer. Bring them as the manual says, or switch SAM off under Advanced and let it learn again.</p><//>`;
}

/** @param {{model: Model}} props */
function Current({ model }) {
  const { training, resnap: improvable, lacks_weights: lacksWeights } = store.status.value ?? {};
  const { size, fills_image: fills } = model.description;
  const state = isActive(training)
    ? "Learning…"
    : lacksWeights
      ? "Needs SAM"
      : model.quick
        ? "Preview"
        : "Ready";
  return html`<${Section} title=${versionName(model)} actions=${html`<span class="badge">${state}</span>`}>
    <p class="muted">
      Learned from ${plural(model.outlines, "outline")}. Objects are about ${Math.round(size)}\u00a0px across and
      ${fills ? " fill the image" : " sit on a background"}.
    </p>
    <${Base} />
    <${InUse} model=${model} />
    <${Trouble} />
    <div class="row">
      <${TaskButton} icon="Download" onClick=${downloadModel}>Download model<//>
      <${TaskButton} icon="Magnet" kind=${improvable ? "primary" : ""} onClick=${resnap}
        tip="Snap every tracing again, with all that is known now">Re-snap all<//>
    </div>
  <//>`;
}

/** The Model tab. */
export function ModelPanel() {
  const model = store.status.value?.model;
  const chooseModel = () => pickFiles({ accept: ".edgewise" }, addModel);
  return html`${
    model
      ? html`<${Current} model=${model} /><${HeldOutScore} /><${ClassAccuracy} model=${model} /><${SegmentAll} />`
      : html`<div class="section">
          <${Empty} icon="Sparkles" title="No model yet" text="Trace one object, and the model starts to learn by itself.">
            <${Button} icon="Upload" onClick=${chooseModel}>Upload a model<//>
          <//>
          <${Trouble} />
        </div>`
  }
    <${WhatToLearn} />
    <${Versions} onUpload=${chooseModel} />
    <${Disclosure} title="Advanced"><${AdvancedPanel} /><//>`;
}
