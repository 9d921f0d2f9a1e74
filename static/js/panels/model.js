import { html, signal } from "../../vendor/preact.js";
import { api } from "../api.js";
import { pickFiles } from "../files.js";
import { percent, plural } from "../format.js";
import { guidance } from "../guidance.js";
import { addModel } from "../importing.js";
import { cancelJob, download, finished, isActive } from "../jobs.js";
import { openImage } from "../route.js";
import { store } from "../store.js";
import { Disclosure, Empty, Note, Section } from "../ui/blocks.js";
import { Button, Checkbox, Field, Select, TaskButton } from "../ui/controls.js";
import { toast } from "../ui/toasts.js";
import { channelName } from "./layers/channels.js";
import { AdvancedPanel } from "./model/advanced.js";
import { HeldOutScore } from "./model/score.js";
import { Versions, versionName } from "./model/versions.js";
import { activeTab } from "./tabs.js";

/** @import { Model } from "../types.js" */

/** As in edgewise/reviewing/survey.py: among fewer images, none is ever called unusual. */
const FEWEST_TO_COMPARE = 4;

/** The model and the images as they are now. */
const scope = () => `${store.modelId.value} ${store.images.value?.map(({ id }) => id)}`;
/** The scope in which this tab last segmented all images. */
const segmented = signal("");

/** @param {string} action */
const start = (action) => api.post(`/projects/${store.projectId.peek()}/${action}`);

export async function resnap() {
  if (await finished(await start("resnap")))
    toast("The tracings were snapped again. Undo, on a traced image, takes it all back.");
}

export const downloadModel = () => download(`/projects/${store.projectId.peek()}/model`);

async function segmentAll() {
  const asked = scope();
  if (!(await finished(await start("segment")))) return;
  segmented.value = asked;
  if (activeTab.peek() !== "Model")
    toast("All images are segmented. The Model tab lists any that look unusual.");
}

function Trouble() {
  const { training, auto_train: learning } = store.status.value ?? {};
  if (!learning) {
    return html`<${Note}><p>Learning is paused, so that this version stays in use.</p>
      <${Button} icon="Play" onClick=${() => start("train")}>Resume learning<//><//>`;
  }
  return (
    training?.state === "failed" &&
    html`<${Note} warning><p>${training.error}</p>
    <${Button} icon="RefreshCw" onClick=${() => start("train")}>Try again<//><//>`
  );
}

/** @param {{model: Model}} props */
function Current({ model }) {
  const { training, resnap: improvable } = store.status.value ?? {};
  const { size, fills_image: fills } = model.description;
  const state = isActive(training) ? "Learning…" : model.quick ? "Preview" : "Ready";
  return html`<${Section} title=${versionName(model)} actions=${html`<span class="badge accent">${state}</span>`}>
    <p class="muted">
      Learned from ${plural(model.outlines, "outline")}. Objects are about ${Math.round(size)}\u00a0px across and
      ${fills ? " fill the image" : " sit on a background"}.
    </p>
    <${Trouble} />
    <div class="row">
      <${TaskButton} icon="Download" onClick=${downloadModel}>Download model<//>
      <${TaskButton} icon="Magnet" kind=${improvable ? "primary" : ""} onClick=${resnap}
        tip="Snap every tracing again, with all that is known now">Re-snap all<//>
    </div>
  <//>`;
}

function SegmentAll() {
  const job = store.status.value?.jobs.find(({ kind }) => kind === "segment");
  const names = new Map(store.images.value?.map(({ id, name }) => [id, name]));
  const unusual = guidance.value?.unusual.filter(({ image_id }) => names.has(image_id)) ?? [];
  const allUsual = names.size >= FEWEST_TO_COMPARE && !unusual.length;
  const done = !job && segmented.value === scope();
  return html`<${Section} title="All images">
    ${
      job
        ? html`<div class="row">
          <progress class="grow" value=${job.progress} aria-label="Segmenting all images" />
          <span class="number">${percent(job.progress)}</span>
          <${Button} onClick=${() => cancelJob(job)}>Cancel<//>
        </div>`
        : html`<${Button} icon="Play" onClick=${segmentAll}>Segment all images<//>`
    }
    ${done && html`<p>Segmented ${plural(names.size, "image")}. ${allUsual && "None looks unusual."}</p>`}
    ${
      unusual.length > 0 &&
      html`<p class="muted">These look unusual, and are worth a look:</p>
      <ul>${unusual.map(
        ({
          image_id: id,
          reason,
        }) => html`<li><button type="button" class="item" onClick=${() => openImage(id)}>
          <p class="truncate">${names.get(id)}</p><small>${reason}</small>
        </button></li>`,
      )}</ul>`
    }
  <//>`;
}

function Learning() {
  const image = store.image.value;
  const { layout, channels } = store.project.value?.settings ?? {};
  const all = image?.display.map((_, index) => index) ?? [];
  /** @type {number[]} */
  const chosen = channels ?? all;
  /** @param {number} index @param {boolean} used */
  function choose(index, used) {
    const next = all.filter((other) => (other === index ? used : chosen.includes(other)));
    store.updateProject({ settings: { channels: next.length === all.length ? null : next } });
  }
  return html`<${Section} title="What to learn">
    <${Field} label="Objects">
      <${Select} value=${layout} options=${[["auto", "Work it out"], ["background", "Sit on a background"], ["filled", "Fill the image"]]}
        onChange=${(/** @type {string} */ value) => store.updateProject({ settings: { layout: value } })} />
    <//>
    ${
      image &&
      all.length > 1 &&
      html`<div class="field" role="group" aria-label="Channels to learn from">
      <span>From channels</span>
      <div>${all.map(
        (
          index,
        ) => html`<${Checkbox} checked=${chosen.includes(index)} disabled=${chosen.length === 1 && chosen[0] === index}
          onChange=${(/** @type {boolean} */ used) => choose(index, used)}><span class="truncate">${channelName(image, index)}</span><//>`,
      )}</div>
    </div>`
    }
  <//>`;
}

export function ModelPanel() {
  const model = store.status.value?.model;
  const chooseModel = () => pickFiles({ accept: ".edgewise" }, addModel);
  return html`${
    model
      ? html`<${Current} model=${model} /><${HeldOutScore} /><${SegmentAll} />`
      : html`<div class="section">
          <${Empty} icon="Sparkles" title="No model yet" text="Trace one object, and the model starts to learn by itself.">
            <${Button} icon="Upload" onClick=${chooseModel}>Upload a model<//>
          <//>
          <${Trouble} />
        </div>`
  }
    <${Learning} />
    ${model && html`<${Versions} onUpload=${chooseModel} />`}
    <${Disclosure} title="Advanced"><${AdvancedPanel} /><//>`;
}
