import { html, signal } from "../../vendor/preact.js";
import { editing, viewing } from "../actions.js";
import { percent, plural } from "../format-text.js";
import { hint } from "../map/first-stroke-hint.js";
import { overlaysHidden } from "../map/layers.js";
import { stroking } from "../map/strokes.js";
import { resnap } from "../model-actions.js";
import { identityOf } from "../planes.js";
import { nextReviewItem } from "../review/review-queue.js";
import {
  confirmFrame,
  frame,
  goToFrame,
  inFrame,
  isAtFrame,
  previousFrame,
  stopChecking,
} from "../review/spot-check.js";
import { isProposal } from "../store/selection.js";
import { store } from "../store.js";
import { activeTool } from "../tools/tool.js";
import { trace } from "../tools/trace.js";
import { ActionButton } from "../ui/action.js";
import { Button, Icon, IconButton, Spinner } from "../ui/controls.js";

/** @import { Shape } from "../types.js" */

/** Until a project has this many outlines, the next step is spelt out. */
const BEGINNER = 3;
const NAMES = {
  object: "Outline",
  boundary: "Piece of boundary",
  background: "Background stroke",
  complete: "Complete region",
  excluded: "Excluded region",
  check: "Checked frame",
  link: "Link",
};

/** The key of the project in which the user has declined to re-snap. */
const declinedIn = signal("");

/** @param {Shape[]} shapes */
function describe(shapes) {
  const [first] = shapes;
  if (shapes.length > 1)
    return shapes.every(isProposal) ? plural(shapes.length, "proposal") : `${shapes.length} selected`;
  const own = store.showsClasses.value && store.classOf(first);
  const isGuess = own && own === store.learnedClass(first) && store.classDoubt(first) > 0;
  const named = own && `${own.name}${isGuess ? `, ${percent(1 - store.classDoubt(first))} sure` : ""}`;
  const doubt = first.doubt != null && `${percent(first.doubt)} doubt`;
  return [isProposal(first) ? "Proposal" : NAMES[first.kind], doubt, named].filter(Boolean).join(" · ");
}

const Next = () => html`<${ActionButton} action=${nextReviewItem} kind="quiet">Next<//>`;

/** @param {Shape[]} shapes */
function verdicts(shapes) {
  const proposed = shapes.some(isProposal);
  const rejecting = shapes.every(isProposal);
  return html`<p class="number">${[describe(shapes), identityOf(shapes)].filter(Boolean).join(" · ")}</p>
    ${proposed && html`<${ActionButton} action=${editing.accept} kind="primary">Accept<//>`}
    <${ActionButton} action=${editing.discard} icon=${rejecting ? "X" : "Trash2"}>${rejecting ? "Reject" : "Delete"}<//>
    ${proposed && html`<${Next} />`}`;
}

/** @param {import("../ui/controls.js").IconName} icon @param {string} text */
const advice = (icon, text) => html`<${Icon} name=${icon} /><p>${text}</p>`;

function resnapOffer() {
  const count = store.status.value?.resnap;
  if (!count || declinedIn.value === store.key.value) return null;
  const decline = () => (declinedIn.value = store.key.value);
  return html`${advice("Magnet", `${plural(count, "earlier tracing")} would snap better now.`)}
    <${Button} onClick=${() => resnap()}>Re-snap all<//><${IconButton} icon="X" label="Not now" onClick=${decline} />`;
}

function nextStep() {
  if (store.truncated.value)
    return advice("Search", "There are too many proposals to show them all. Zoom in.");
  if (store.obstacle.value) return advice("TriangleAlert", store.obstacle.value);
  const traced = (store.images.value ?? []).reduce((sum, image) => sum + image.stack_outlines, 0);
  const proposals = store.proposals.value.size;
  if (!traced && !store.modelId.value) {
    return advice(
      "Lasso",
      `${hint.value ? "Drag along the dotted line" : "Draw quickly round one object"}. Rough is fine: the stroke snaps onto the edge.`,
    );
  }
  if (traced && traced < BEGINNER)
    return advice("Sparkles", "The model learns from every stroke. Trace a few more that look different.");
  if (proposals && store.pending.value && store.status.value?.model?.description.pretrained === "used")
    return html`<${Spinner} /><p>These proposals are a draft, which SAM is refining.</p>`;
  const offer = resnapOffer();
  const review =
    proposals > 0 && html`<p class="number">${plural(proposals, "proposal")} to review</p><${Next} />`;
  if (offer) return html`${offer}${review && html`<span class="divider" />${review}`}`;
  if (!proposals && store.pending.value)
    return advice(
      "Search",
      "Finding objects, from the middle of the view outwards. You can trace meanwhile.",
    );
  return review;
}

/** @param {import("../review/spot-check.js").Frame} at */
function checking(at) {
  const stop = html`<${ActionButton} action=${stopChecking} disabled=${false} />`;
  if (!isAtFrame.value)
    return html`<p>A frame waits to be checked</p><${Button} onClick=${() => goToFrame(at)}>Go back<//>${stop}`;
  const tool = activeTool.value;
  const task = "Fix the objects whose middle is in the frame.";
  return html`<p><strong>Frame ${at.number} · ${plural(inFrame.value.length, "object")}</strong><br />
      <span class="muted">${tool && tool !== trace ? tool.hint : task}</span></p>
    <${ActionButton} action=${previousFrame} />
    <${ActionButton} action=${confirmFrame} kind="primary">All correct <kbd>Enter</kbd><//>${stop}`;
}

function content() {
  const tool = activeTool.value;
  if (stroking.value === "drag") return null;
  if (stroking.value)
    return advice("Waypoints", "Keep clicking. Enter finishes, Backspace takes a point back, Esc cancels.");
  if (store.annotationsMissing.value && !store.online.value)
    return advice("CloudOff", "This image may have outlines. They will show when the server is back.");
  if (overlaysHidden.value)
    return html`<p>Overlays are hidden</p><${ActionButton} action=${viewing.hide} icon="Eye" aria-pressed=${undefined}>Show<//>`;
  if (store.selection.value.length) return verdicts(store.selection.value);
  if (frame.value) return checking(frame.value);
  return tool && tool !== trace ? advice(tool.icon, tool.hint) : nextStep();
}

/** The bar over the image that says, or offers, what to do next. */
export function Prompt() {
  const shown = content();
  return shown ? html`<div class="stage-bar prompt floating">${shown}</div>` : null;
}
