import { html, useLayoutEffect, useState } from "../../vendor/preact.js";
import { takeFiles, upload } from "../file-import.js";
import { droppedFiles } from "../file-picking.js";
import { plural } from "../format-text.js";
import { store } from "../store.js";
import { IconButton } from "../ui/controls.js";
import { Empty } from "../ui/panel-blocks.js";

/** Progress of adding images, and why any were refused. */
export function Uploads() {
  if (!upload.value) return null;
  const { total, done, failures, stop } = upload.value;
  const busy = done < total;
  function close() {
    stop.abort();
    upload.value = null;
  }
  return html`<section class="uploads floating stack" aria-label="Adding images">
    <div class="row">
      <strong class="grow number" role="status">
        ${busy ? `Adding ${done + 1} of ${plural(total, "image")}` : `Added ${total - failures.length} of ${plural(total, "file")}`}
      </strong>
      <${IconButton} icon="X" label=${busy ? "Stop adding" : "Close"} onClick=${close} />
    </div>
    ${busy && html`<progress value=${done} max=${total} aria-label="Images added" />`}
    ${
      failures.length > 0 &&
      html`<ul class="stack" tabindex="0" aria-label="Files left out">
      ${failures.map(({ name, message }) => html`<li><p class="danger truncate">${name}</p><small>${message.replace(`${name}: `, "")}</small></li>`)}
    </ul>`
    }
  </section>`;
}

/** Makes the whole window take dropped files and folders. */
export function DropTarget() {
  const [hovering, setHovering] = useState(false);
  useLayoutEffect(() => {
    addEventListener("dragover", (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setHovering(true);
    });
    addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || setHovering(false));
    addEventListener("drop", async (event) => {
      event.preventDefault();
      setHovering(false);
      if (event.dataTransfer) takeFiles(await droppedFiles(event.dataTransfer));
    });
  }, []);
  if (!hovering) return null;
  const text = store.project.value
    ? "Images, whole folders, annotations or a model."
    : "Images and folders start a new project. A project archive is imported.";
  return html`<div class="drop-target"><${Empty} icon="Upload" title="Drop to add" text=${text} /></div>`;
}
