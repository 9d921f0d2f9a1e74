import { html } from "../../../vendor/preact.js";
import { percent, whole } from "../../format-text.js";
import { COLORS } from "../../map/styles.js";
import { currentLink, goToLink, linkReview, upcomingLinks } from "../../review/doubtful-links.js";
import { store } from "../../store.js";
import { ActionButton } from "../../ui/action.js";
import { bringIntoView, Section } from "../../ui/panel-blocks.js";
import { Thumbnail } from "./thumbnail.js";

/** @import { Link } from "../../store/stack.js" */

const LISTED = 3;
const QUESTIONS = { z: "One object?", time: "The same one?", division: "Mother and daughter?" };

/** @param {{link: Link}} props */
function Summary({ link: { kind, doubt, earlier, later } }) {
  const depth = store.stack.value?.depth ?? 1;
  const [from, to] = [earlier, later].map(
    ({ plane }) => 1 + (kind === "z" ? plane % depth : Math.floor(plane / depth)),
  );
  return html`<div class="link-ends">
      ${[earlier, later].map(({ geometry, plane }) => html`<${Thumbnail} geometry=${geometry} plane=${plane} color=${COLORS.selected} />`)}
    </div>
    <div class="grow">
      <p>${QUESTIONS[kind]}</p>
      <small>${kind === "z" ? "Planes" : "Frames"} ${from} and ${to} · ${percent(doubt)} doubt</small>
    </div>`;
}

/** The Review tab's part on a stack's links. Nothing, for an image without links. */
export function DoubtfulLinks() {
  const [stack, link] = [store.stack.value, currentLink.value];
  if (!stack?.key || stack.pages === "separate") return null;
  return html`<${Section} title="Doubtful links: ${whole(stack.doubtful_count)}"
    actions=${html`<${ActionButton} action=${linkReview.next}>Next link<//>`}>
    ${
      link &&
      html`<div class="stop current stack" role="status" ref=${bringIntoView}>
        <div class="row"><${Summary} link=${link} /></div>
        <div class="row">
          <${ActionButton} action=${linkReview.confirm} kind="primary">Right<//>
          <${ActionButton} action=${linkReview.cut}>Cut<//>
        </div>
        <small><kbd>↑</kbd> <kbd>↓</kbd> go from plane to plane. <kbd>J</kbd> joins it to another.</small>
      </div>`
    }
    <ol class="stops">
      ${upcomingLinks.value
        .slice(0, LISTED)
        .map(
          (next) =>
            html`<li><button type="button" class="stop row" onClick=${() => goToLink(next)}><${Summary} link=${next} /></button></li>`,
        )}
    </ol>
  <//>`;
}
