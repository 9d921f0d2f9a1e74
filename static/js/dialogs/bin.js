import { html, useState } from "../../vendor/preact.js";
import { api } from "../api.js";
import { moment, plural } from "../format-text.js";
import { thumbnailUrl } from "../map/tiles.js";
import { Button, TaskButton } from "../ui/controls.js";
import { closeDialog, Dialog, dialog } from "../ui/dialog.js";
import { Empty, Note } from "../ui/panel-blocks.js";
import { offerUndo, toast } from "../ui/toasts.js";
import { useGet } from "../ui/use-loaded.js";

/** Delete a project or an image, and offer the way back. @param {string} path @param {string} name @param {() => void} onChange */
export async function moveToBin(path, name, onChange) {
  await api.delete(path);
  onChange();
  offerUndo(`Deleted ${name}.`, () => api.post(`${path}/restore`).then(onChange));
}

/** @typedef {(import("../types.js").Image | import("../types.js").Project) & {deleted_at: string}} Deleted */

/** What tells it from another of the same name. @param {{entry: Deleted}} props */
function Entry({ entry }) {
  const isImage = "folder" in entry;
  const facts = isImage
    ? [entry.folder, plural(entry.stack_outlines, "outline")]
    : [plural(entry.image_count, "image")];
  return html`${isImage && html`<img class="thumbnail" src=${thumbnailUrl(entry)} alt="" loading="lazy" />`}
    <div class="grow">
      <p class="truncate" title=${entry.name}>${entry.name}</p>
      <small>${[...facts, `deleted ${moment(entry.deleted_at)}`].filter(Boolean).join(" · ")}</small>
    </div>`;
}

/** @param {{noun: string, listing: string, onChange: () => void}} props */
function Bin({ noun, listing, onChange }) {
  const [restored, setRestored] = useState(0);
  const [confirming, setConfirming] = useState(false);
  /** @type {{data?: Deleted[], error?: Error}} */
  const { data, error } = useGet(listing, { deleted: true }, [restored]);
  /** @param {number} id */
  async function restore(id) {
    await api.post(`/${noun}s/${id}/restore`);
    setRestored(id);
    onChange();
  }
  async function empty() {
    await api.delete(listing.replace(/\w+$/, "bin"));
    closeDialog();
    toast("The bin is empty.");
  }
  const buttons = confirming
    ? html`<span class="grow">Outlines go too. There is no undo.</span>
        <${TaskButton} key="drop" kind="danger" onClick=${empty}>Remove ${plural(data?.length ?? 0, noun)}<//>
        <${Button} key="keep" onClick=${() => setConfirming(false)}>Cancel<//>`
    : html`<${Button} key="keep" icon="Trash2" onClick=${() => setConfirming(true)}>Empty the bin<//>`;
  return html`<${Dialog} title=${`Deleted ${noun}s`} footer=${data?.length ? buttons : null}>
    ${error && html`<${Note} warning>${error.message}<//>`}
    ${data?.length === 0 && html`<${Empty} icon="Trash2" title="Nothing here" text=${`Deleted ${noun}s wait here, with all their outlines.`} />`}
    ${data?.map(
      (entry) => html`<div class="row" key=${entry.id}>
        <${Entry} entry=${entry} /><${Button} icon="RotateCcw" onClick=${() => restore(entry.id)}>Restore<//>
      </div>`,
    )}
  <//>`;
}

/**
 * Open the dialog that lists what can be restored.
 * @param {"project" | "image"} noun @param {string} listing The route that lists them. @param {() => void} onChange
 */
export function showBin(noun, listing, onChange) {
  dialog.value = html`<${Bin} noun=${noun} listing=${listing} onChange=${onChange} />`;
}
