import { html, useState } from "../../../vendor/preact.js";
import { api } from "../../api.js";
import { moment, percent, plural } from "../../format-text.js";
import { download } from "../../jobs.js";
import { store } from "../../store.js";
import { IconButton } from "../../ui/controls.js";
import { ask, Dialog, dialog } from "../../ui/dialog.js";
import { Section } from "../../ui/panel-blocks.js";
import { Menu } from "../../ui/popovers.js";
import { useGet } from "../../ui/use-loaded.js";

/** @import { Model } from "../../types.js" */

/** A model version's name, or else its number. @param {Model} model */
export const versionName = ({ name, number }) => name ?? `Version ${number}`;

/** @type {Record<string, (model: Model) => string | number | null | undefined>} */
const ASPECTS = {
  Made: ({ created_at }) => moment(created_at),
  Kind: ({ uploaded, quick }) => (uploaded ? "Uploaded" : quick ? "Preview" : "Full"),
  "Outlines learned from": ({ outlines }) => outlines,
  "Unseen objects found": ({ scores }) =>
    scores && `${scores.found} of ${scores.tested} (${percent(scores.share)})`,
  "95% interval": ({ scores }) => scores && `${percent(scores.low)} to ${percent(scores.high)}`,
  "Overlap of those found": ({ scores }) => scores?.overlap && percent(scores.overlap),
  "False objects": ({ scores }) => (scores?.checked ? `${scores.false_objects} of ${scores.checked}` : null),
  "Object size": ({ description }) => `${Math.round(description.size)} px`,
  Objects: ({ description }) => (description.fills_image ? "Fill the image" : "On a background"),
};

/** @param {Model[]} pair */
function compare(pair) {
  const [a, b] = pair.map(({ description }) => description.settings);
  const differing = Object.keys(a).filter((key) => String(a[key]) !== String(b[key]));
  const rows = [
    ...Object.entries(ASPECTS).map(([name, read]) => [name, ...pair.map(read)]),
    ...differing.map((key) => [`Setting: ${key}`, String(a[key] ?? "auto"), String(b[key] ?? "auto")]),
  ];
  dialog.value = html`<${Dialog} title="Compare versions">
    <table class="table">
      <thead><tr><td />${pair.map((model) => html`<th scope="col" class="name">${versionName(model)}</th>`)}</tr></thead>
      <tbody>${rows.map(([name, ...cells]) => html`<tr><th scope="row">${name}</th>${cells.map((cell) => html`<td>${cell ?? "–"}</td>`)}</tr>`)}</tbody>
    </table>
  <//>`;
}

/** @param {{model: Model, current?: Model | null, onChange: () => void}} props */
function Version({ model, current, onChange }) {
  const path = `/models/${model.id}`;
  const inUse = model.id === current?.id;
  const rename = () =>
    ask(
      {
        title: "Name this version",
        label: "A version with a name is kept for good",
        value: model.name ?? "",
        verb: "Save",
      },
      (name) => api.patch(path, { name }).then(onChange),
    );
  const items = [
    { label: "Name and keep", icon: "Pencil", run: rename },
    {
      label: "Compare with the one in use",
      icon: "GitCompareArrows",
      run: () => current && compare([model, current]),
      disabled: inUse || !current,
    },
    { label: "Restore", icon: "History", run: () => api.post(`${path}/restore`), disabled: inUse },
    { label: "Download", icon: "Download", run: () => download(`${path}/file`) },
  ];
  const facts = [
    plural(model.outlines, "outline"),
    model.scores && `${percent(model.scores.share)} found`,
    model.quick && "preview",
    moment(model.created_at),
  ];
  return html`<li class="row">
    <div class="grow"><p class="truncate" title=${model.name}>${versionName(model)}</p><small>${facts.filter(Boolean).join(" · ")}</small></div>
    ${inUse && html`<span class="badge">In use</span>`}
    <${Menu} label=${`More for ${versionName(model)}`} items=${items} />
  </li>`;
}

/** The table of the project's model versions. @param {{onUpload: () => void}} props */
export function Versions({ onUpload }) {
  const [changes, setChanges] = useState(0);
  const current = store.status.value?.model;
  const inputs = [changes, current?.id, current?.name, current?.scores?.tested];
  /** @type {{data?: Model[]}} */
  const { data: models } = useGet(`/projects/${store.projectId.value}/models`, {}, inputs);
  if (!models?.length) return null;
  return html`<${Section} title="Versions" actions=${html`<${IconButton} icon="Upload" label="Upload a model" onClick=${onUpload} />`}>
    <ul class="stack">
      ${models.map((model) => html`<${Version} key=${model.id} model=${model} current=${current} onChange=${() => setChanges(changes + 1)} />`)}
    </ul>
  <//>`;
}
