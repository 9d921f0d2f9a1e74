import { html, useLayoutEffect, useRef } from "../../vendor/preact.js";
import { editing, toolGroups, viewing } from "../actions.js";
import { chooseFolder, chooseImages } from "../file-import.js";
import { percent } from "../format-text.js";
import { spaceHeld, zoom } from "../map/map.js";
import { mountMap } from "../map/setup.js";
import { store } from "../store.js";
import { activeTool } from "../tools/tool.js";
import { ActionButton } from "../ui/action.js";
import { Button } from "../ui/controls.js";
import { Empty } from "../ui/panel-blocks.js";
import { ClassBar } from "./class-bar.js";
import { PlaneBar } from "./plane-bar.js";
import { Prompt } from "./prompt.js";

function MapView() {
  const element = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => mountMap(/** @type {HTMLElement} */ (element.current)), []);
  const cursor = spaceHeld.value ? "grab" : (activeTool.value?.cursor ?? "crosshair");
  // The map keeps the focus where it is; a field that held it would go on taking the shortcuts.
  return html`<div class="map" ref=${element} style=${{ cursor }}
    onPointerDown=${() => /** @type {HTMLElement | null} */ (document.activeElement)?.blur()} />`;
}

const Toolbar = () => html`<div class="toolbar floating" role="group" aria-label="Tools">
  ${toolGroups.map(
    (tools, index) => html`${index > 0 && html`<span class="divider" />`}
      ${tools.map((tool) => tool.enabled?.() !== false && html`<${ActionButton} action=${tool} />`)}`,
  )}
</div>`;

const ZoomLevel = () => percent(zoom.value);

function completeness() {
  const { planes = 1, plane = 0 } = store.image.value ?? {};
  if (!store.isComplete.value) return "Mark complete";
  return planes > 1 && plane >= 0 ? "Plane complete" : "Complete";
}

const Corner = () => html`<div class="stage-bar corner floating">
  <${ActionButton} action=${viewing.previous} />
  <${ActionButton} action=${viewing.next} />
  <span class="divider" />
  <${ActionButton} action=${editing.complete} kind="quiet">${completeness()}<//>
</div>`;

const NoImages = () => html`<${Empty} icon="ImagePlus" title="Drop images or a folder here"
  text="PNG, JPEG, TIFF, OME-TIFF, HEIC and more: 8-bit, 16-bit or float, with any channels and planes.">
  <div class="row">
    <${Button} kind="large" icon="FolderOpen" onClick=${chooseFolder}>Choose a folder<//>
    <${Button} kind="primary large" icon="ImagePlus" onClick=${chooseImages}>Choose images<//>
  </div>
<//>`;

/** The map, with the toolbar and bars that lie over it. */
export function Stage() {
  if (!store.stackViewKey.value) return html`<main class="stage"><${NoImages} /></main>`;
  return html`<main class="stage">
    <${MapView} />
    <${Toolbar} />
    <${PlaneBar} />
    <${ClassBar} />
    <${Corner} />
    <${Prompt} />
    <div class="stage-bar zoom floating">
      <${ActionButton} action=${viewing.zoomOut} />
      <${ActionButton} action=${viewing.fit} icon=${undefined} kind="quiet number"><${ZoomLevel} /><//>
      <${ActionButton} action=${viewing.zoomIn} />
    </div>
  </main>`;
}
