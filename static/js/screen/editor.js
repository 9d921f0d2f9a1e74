import { html } from "../../vendor/preact.js";
import { editing, viewing } from "../actions.js";
import { chooseAnnotations } from "../file-import.js";
import { activeTab } from "../panels/active-tab.js";
import { LayersPanel } from "../panels/layers.js";
import { MeasurePanel } from "../panels/measure.js";
import { ModelPanel } from "../panels/model.js";
import { ReviewPanel } from "../panels/review.js";
import { store } from "../store.js";
import { ActionButton } from "../ui/action.js";
import { Button, Icon } from "../ui/controls.js";
import { askToRename } from "../ui/dialog.js";
import { Empty } from "../ui/panel-blocks.js";
import { ImageList } from "./image-list.js";
import { Stage } from "./stage.js";
import { StatusBar } from "./status-bar.js";
import { ThemeButton, TopBar } from "./top-bar.js";

const PANELS = { Layers: LayersPanel, Review: ReviewPanel, Model: ModelPanel, Measure: MeasurePanel };
const TABS = /** @type {(keyof typeof PANELS)[]} */ (Object.keys(PANELS));

function Header() {
  const name = store.project.value?.name;
  const image = store.image.value;
  const rename = () => askToRename("project", name, (text) => store.updateProject({ name: text }));
  return html`<${TopBar}>
    <${Icon} name="ChevronRight" class="muted" />
    <h1><button type="button" class="editable truncate" data-tip="Rename the project" onClick=${rename}>${name}</button></h1>
    ${image && html`<${Icon} name="ChevronRight" class="muted" />`}
    <span class="grow truncate muted">${image?.name}</span>
    <${ActionButton} action=${editing.undo} />
    <${ActionButton} action=${editing.redo} />
    <span class="divider" />
    <${ThemeButton} />
    <${ActionButton} action=${viewing.help} />
    <span class="divider" />
    <${Button} icon="Upload" tip="Import annotations: GeoJSON, ImageJ ROIs, masks, COCO, YOLO and more" disabled=${!image}
      onClick=${chooseAnnotations}>Import<//>
    <${ActionButton} action=${viewing.export} kind="primary">Export<//>
  <//>`;
}

/** @param {KeyboardEvent & {currentTarget: HTMLElement}} event */
function stepTab({ key, currentTarget }) {
  const step = { ArrowLeft: TABS.length - 1, ArrowRight: 1 }[key];
  if (!step) return;
  const index = (TABS.indexOf(activeTab.value) + step) % TABS.length;
  activeTab.value = TABS[index];
  currentTarget.querySelectorAll("button")[index].focus();
}

function Panel() {
  const active = activeTab.value;
  /** @param {keyof typeof PANELS} tab */
  const button = (tab) => html`<button type="button" role="tab" aria-selected=${tab === active}
    tabindex=${tab === active ? 0 : -1} onClick=${() => (activeTab.value = tab)}>${tab}</button>`;

  return html`<aside class="panel" aria-label="Panel">
    <div class="tabs" role="tablist" onKeyDown=${stepTab}>${TABS.map(button)}</div>
    <div class="tab-panel" role="tabpanel" aria-label=${active} tabindex="0" key=${active}><${PANELS[active]} /></div>
  </aside>`;
}

function Unavailable() {
  const trouble = store.trouble.value;
  return html`<${TopBar} /><main class="projects">
    ${
      trouble &&
      html`<${Empty} icon="CircleAlert" title="This project cannot be opened" text=${trouble.message}>
      <a class="button" href="#/">All projects</a>
    <//>`
    }
  </main>`;
}

/** The screen of an open project. */
export function Editor() {
  if (!store.key.value || store.trouble.value?.status === 404) return html`<${Unavailable} />`;
  return html`<div class="editor" key=${store.key.value}>
    <${Header} /><${ImageList} /><${Stage} /><${Panel} /><${StatusBar} />
  </div>`;
}
