import { html, useState } from "../../vendor/preact.js";
import { api } from "../api.js";
import { Empty, Note } from "../ui/blocks.js";
import { Button } from "../ui/controls.js";
import { Dialog, dialog } from "../ui/dialog.js";
import { toast } from "../ui/toasts.js";
import { useLoaded } from "../ui/use-loaded.js";

/** Delete a project or an image, and offer the way back. @param {string} path @param {string} name @param {() => void} onChange */
export async function moveToBin(path, name, onChange) {
  await api.delete(path);
  onChange();
  toast(`Deleted ${name}.`, {
    action: { label: "Undo", run: () => api.post(`${path}/restore`).then(onChange) },
  });
}

/** @param {{noun: string, listing: string, onChange: () => void}} props */
function Bin({ noun, listing, onChange }) {
  const [restored, setRestored] = useState(0);
  /** @type {{data?: {id: number, name: string}[], error?: Error}} */
  const { data, error } = useLoaded((signal) => api.get(listing, { deleted: true }, signal), [restored]);
  /** @param {number} id */
  async function restore(id) {
    await api.post(`/${noun}s/${id}/restore`);
    setRestored(id);
    onChange();
  }
  return html`<${Dialog} title=${`Deleted ${noun}s`}>
    ${error && html`<${Note} warning>${error.message}<//>`}
    ${data?.length === 0 && html`<${Empty} icon="Trash2" title="Nothing here" text=${`Deleted ${noun}s wait here, with all their outlines.`} />`}
    ${data?.map(
      ({ id, name }) => html`<div class="row" key=${id}>
        <span class="grow truncate">${name}</span><${Button} icon="RotateCcw" onClick=${() => restore(id)}>Restore<//>
      </div>`,
    )}
  <//>`;
}

/** @param {"project" | "image"} noun @param {string} listing The route that lists them. @param {() => void} onChange */
export function showBin(noun, listing, onChange) {
  dialog.value = html`<${Bin} noun=${noun} listing=${listing} onChange=${onChange} />`;
}
