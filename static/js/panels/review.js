import { effect, html, useState } from "../../vendor/preact.js";
import { percent, whole } from "../format-text.js";
import { toFeature } from "../map/coordinates.js";
import { objectColor } from "../map/object-colors.js";
import { useOverlays } from "../map/overlays.js";
import { COLORS, hairStyle } from "../map/styles.js";
import { acceptConfident, confident, mostDoubt } from "../review/accept-confident.js";
import { amount, setAmount } from "../review/amount.js";
import {
  advancing,
  advice,
  current,
  goTo,
  isLikely,
  nextReviewItem,
  reviewQueue,
  upcoming,
} from "../review/review-queue.js";
import { store } from "../store.js";
import { ActionButton } from "../ui/action.js";
import { Button, Checkbox, Slider, Spinner, setter } from "../ui/controls.js";
import { Empty, Note, Section, Stat } from "../ui/panel-blocks.js";
import { activeTab } from "./active-tab.js";
import { Inspector, inspected } from "./review/inspector.js";
import { DoubtfulLinks } from "./review/links.js";
import { Thumbnail } from "./review/thumbnail.js";

/** @import { Stop } from "../review/review-queue.js" */

const LISTED = 4;

// Only from the opening tab: a selection made in the Measure table must not take that table away.
effect(() => {
  if (inspected.value && activeTab.peek() === "Layers") activeTab.value = "Review";
});

/** @param {{stop: Stop}} props */
function Summary({ stop }) {
  return html`<${Thumbnail} geometry=${(stop.proposal ?? stop).geometry} color=${stop.proposal ? (objectColor.value(stop.proposal) ?? COLORS.proposal) : COLORS.selected} />
    <div class="grow"><p>${stop.reason}</p><small>${percent(stop.worth)} chance of a mistake</small></div>`;
}

/** @param {{stop: Stop}} props */
function HowToFix({ stop }) {
  if (!stop.proposal)
    return html`<small>If it is one, press <kbd>C</kbd> and click it, or trace it. If not, <kbd>B</kbd> marks background.</small>`;
  return html`${store.classDoubt(stop.proposal) > 0 && html`<small>If its class is wrong, press the right one’s key.</small>`}
    <small>To fix it: <kbd>S</kbd> split, <kbd>M</kbd> merge, <kbd>R</kbd> redraw, <kbd>T</kbd> trace.</small>`;
}

const SpotCheckAdvice = () =>
  advice.value &&
  html`<div class="section"><${Note}><p>${advice.value}</p>
    <${Button} icon="ScanSearch" onClick=${() => (activeTab.value = "Measure")}>Go to the spot check<//><//></div>`;

function Tour() {
  const stop = current.value;
  const stops = upcoming(LISTED);
  return html`<${Section} title="Most doubtful first"
    actions=${html`<${ActionButton} action=${nextReviewItem} kind="primary">Next<//>`}>
    ${
      stop &&
      html`<div class="stop current stack" role="status">
        <div class="row"><${Summary} stop=${stop} /></div>
        <${HowToFix} stop=${stop} />
      </div>`
    }
    ${
      stops.length > 0 &&
      !isLikely(stop ?? stops[0]) &&
      html`<p class="muted">The clear mistakes are done. Now look for objects without a tint: press <kbd>C</kbd> and click them.</p>`
    }
    <ol class="stops">
      ${stops.map((next) => html`<li><button type="button" class="stop row" onClick=${() => goTo(next)}><${Summary} stop=${next} /></button></li>`)}
    </ol>
    ${!reviewQueue.value && html`<p class="row muted"><${Spinner} />Looking for mistakes…</p>`}
    ${
      reviewQueue.value &&
      !stop &&
      !stops.length &&
      html`<p class="muted">${
        store.proposals.value.size
          ? "You have seen every place."
          : "Nothing is left. If every object is outlined, mark the image complete."
      }</p>`
    }
    <${Checkbox} checked=${advancing.value} onChange=${setter(advancing)}>Go on after Accept or Reject<//>
  <//>`;
}

function Amount() {
  const reset = html`<${Button} kind="quiet" disabled=${!amount.value} onClick=${() => setAmount(0)}>Reset<//>`;
  return html`<${Section} title="How many proposals" actions=${reset}>
    <div class="slider">
      <span class="muted">Fewer</span>
      <${Slider} aria-label="How many proposals" min="-1" max="1" step="0.1" value=${amount.value} onInput=${setAmount} />
      <span class="muted">More</span>
    </div>
  <//>`;
}

function Confident() {
  const [shown, setShown] = useState(false);
  const chosen = confident.value;
  const features = () => chosen.map(({ geometry }) => toFeature(geometry));
  useOverlays((show) => shown && show(hairStyle(COLORS.complete, 0.45), features()), [shown, chosen]);

  return html`<div onPointerEnter=${() => setShown(true)} onPointerLeave=${() => setShown(false)}>
    <${Section} title="Confident proposals"
      actions=${html`<${ActionButton} action=${acceptConfident}>Accept ${whole(chosen.length)}<//>`}>
      <label class="slider">
        <span class="muted">Doubt up to</span>
        <${Slider} min="0.05" max="1" step="0.05" value=${mostDoubt.value} onInput=${setter(mostDoubt)} />
        <span class="number">${percent(mostDoubt.value)}</span>
      </label>
    <//>
  </div>`;
}

/** The Review tab: the review queue, or the selected shape. */
export function ReviewPanel() {
  if (!store.image.value)
    return html`<${Empty} icon="ScanSearch" title="Nothing to review" text="Add an image first." />`;
  if (inspected.value) return html`<${Inspector} key=${inspected.value.id} shape=${inspected.value} />`;
  return html`<${Proposals} /><${DoubtfulLinks} />`;
}

function Proposals() {
  if (store.isComplete.value) {
    const [noun, key] = store.hasPlanes.value ? ["plane", "↑"] : ["image", "→"];
    return html`<${Empty} icon="CircleCheck" title="This ${noun} is complete"
      text="Every object is outlined. Go on to the next ${noun} with the ${key} key." />`;
  }
  const [hasModel, proposed] = [Boolean(store.modelId.value), store.proposals.value.size];
  if (!hasModel && !proposed) {
    return html`<${Empty} icon="ScanSearch" title="Nothing to review yet"
      text="Trace an object or two. The model then proposes the rest, and you check the doubtful ones here." />`;
  }
  const outlined = store.history.value?.outlines ?? 0;
  const counts = { outlined, proposed, doubtful: proposed - confident.value.length };
  return html`<div class="section stats review-counts">
      ${Object.entries(counts).map(([label, count]) => html`<${Stat} label=${label} value=${whole(count)} />`)}
    </div>
    ${hasModel ? html`<${Amount} /><${Confident} /><${SpotCheckAdvice} /><${Tour} />` : html`<${Confident} />`}`;
}
