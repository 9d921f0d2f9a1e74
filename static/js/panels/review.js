import { effect, html, useState } from "../../vendor/preact.js";
import { percent, whole } from "../format-text.js";
import { toFeature } from "../map/coordinates.js";
import { objectColor } from "../map/object-colors.js";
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
import { Button, Checkbox, Slider, Spinner } from "../ui/controls.js";
import { Empty, Note, Section, Stat } from "../ui/panel-blocks.js";
import { useOverlays } from "../ui/use-overlays.js";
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

function SpotCheckAdvice() {
  const measure = () => {
    activeTab.value = "Measure";
  };
  return (
    advice.value &&
    html`<div class="section stack"><${Note}>${advice.value}<//>
      <${Button} icon="ScanSearch" onClick=${measure}>Go to the spot check<//></div>`
  );
}

function Tour() {
  const stop = current.value;
  const stops = upcoming(LISTED);
  const setAdvancing = (/** @type {boolean} */ on) => {
    advancing.value = on;
  };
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
      html`<p class="muted">The clear mistakes are done. It is now quicker to look over the image and click what has no tint (<kbd>C</kbd>).</p>`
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
    <${Checkbox} checked=${advancing.value} onChange=${setAdvancing}>Go on after Accept or Reject<//>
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
  useOverlays(
    (show) => {
      if (shown)
        show(
          hairStyle(COLORS.correctedGrid, 0.45),
          chosen.map(({ geometry }) => toFeature(geometry)),
        );
    },
    [shown, chosen],
  );
  /** @param {number} doubt */
  const slide = (doubt) => {
    mostDoubt.value = doubt;
  };
  return html`<div onPointerEnter=${() => setShown(true)} onPointerLeave=${() => setShown(false)}>
    <${Section} title="Confident proposals"
      actions=${html`<${ActionButton} action=${acceptConfident}>Accept ${whole(chosen.length)}<//>`}>
      <label class="slider">
        <span class="muted">Doubt up to</span>
        <${Slider} min="0.05" max="1" step="0.05" value=${mostDoubt.value} onInput=${slide} />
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
  if (store.isComplete.value && store.stack.value) {
    return html`<${Empty} icon="CircleCheck" title="This plane is complete"
      text="Every object on it is outlined. Go on to the next plane with the ↑ key." />`;
  }
  if (store.isComplete.value) {
    return html`<${Empty} icon="CircleCheck" title="This image is complete"
      text="Every object in it is outlined. Go on to the next image with the → key." />`;
  }
  if (!store.modelId.value) {
    return html`<${Empty} icon="ScanSearch" title="Nothing to review yet"
      text="Trace an object or two. The model then proposes the rest, and you check the doubtful ones here." />`;
  }
  const proposals = [...store.proposals.value.values()];
  const counts = {
    outlined: store.history.value?.outlines ?? 0,
    proposed: proposals.length,
    doubtful: proposals.length - confident.value.length,
  };
  return html`<div class="section stats review-counts">
      ${Object.entries(counts).map(([label, count]) => html`<${Stat} label=${label} value=${whole(count)} />`)}
    </div>
    <${Amount} />
    <${Confident} />
    <${SpotCheckAdvice} />
    <${Tour} />`;
}
