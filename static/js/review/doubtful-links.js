// The links of a stack that are most likely wrong, and the way from one to the next.

import { computed, effect, signal } from "../../vendor/preact.js";
import { line } from "../geometry.js";
import { toDots, toFeature } from "../map/coordinates.js";
import { flyTo } from "../map/map.js";
import { drawOverlays } from "../map/overlays.js";
import { COLORS, dotStyle, lineStyle } from "../map/styles.js";
import { activeTab } from "../panels/active-tab.js";
import { store } from "../store.js";
import { toast } from "../ui/toasts.js";

/** @import { Link } from "../store/stack.js" */
/** @import { Action } from "../ui/action.js" */

/** @param {Link} link */
const nameOf = ({ earlier, later }) => String([earlier.plane, earlier.point, later.plane, later.point]);

export const currentLink = signal(/** @type {Link | null} */ (null));
const visited = signal(/** @type {string[]} */ ([]));

/** Those that the tour has not been to, the most doubtful first. */
export const upcomingLinks = computed(() =>
  (store.stack.value?.doubtful ?? []).filter((link) => !visited.value.includes(nameOf(link))),
);

/** The end of the current link on the open plane, and its other end. The user may flip between the two. */
const ends = computed(() => {
  const link = currentLink.value;
  const both = link ? [link.later, link.earlier] : [];
  const at = both.findIndex(({ plane }) => plane === store.image.value?.plane);
  return at < 0 ? null : { here: both[at], there: both[1 - at] };
});

/** Show the later end of a link. @param {Link} link */
export async function goToLink(link) {
  visited.value = [...visited.peek(), nameOf(link)];
  store.select([]);
  currentLink.value = link;
  await store.showPlane(link.later.plane);
  flyTo(link.later.geometry, { least: 0.12, most: 0.3 });
}

function goToNext() {
  activeTab.value = "Review";
  const [link] = upcomingLinks.peek();
  if (link) return goToLink(link);
  currentLink.value = null;
  visited.value = [];
  toast("You have seen every doubtful link.");
}

/** @param {boolean} isRight */
const verdict = (isRight) => ({
  enabled: () => Boolean(ends.value) && !store.selection.value.length,
  run() {
    const at = ends.peek();
    if (at) store.setLink(at.here.point, at.there, isRight, isRight ? "Confirm link" : "Cut link");
    return goToNext();
  },
});

/** @satisfies {Record<string, Action>} */
export const linkReview = {
  next: {
    label: "Next doubtful link",
    icon: "SkipForward",
    keys: ["Shift+N"],
    enabled: () => Boolean(store.stack.value?.doubtful.length),
    run: goToNext,
  },
  confirm: { label: "The link is right", icon: "Check", keys: ["Enter"], ...verdict(true) },
  cut: { label: "Cut the link", icon: "Scissors", keys: ["Delete", "Backspace"], ...verdict(false) },
  leave: {
    label: "Leave the link",
    icon: "X",
    keys: ["Escape"],
    enabled: () => Boolean(currentLink.value),
    run: () => (currentLink.value = null),
  },
};

store.stackViewKey.subscribe(() => {
  currentLink.value = null;
  visited.value = [];
});

// Enter and Delete must not act on a link that is out of sight.
effect(() => {
  if (activeTab.value !== "Review" || store.selection.value.length) currentLink.value = null;
});

drawOverlays((show) => {
  if (!ends.value) return;
  const { here, there } = ends.value;
  const link = line([there.point, here.point]);
  show(lineStyle(COLORS.selected, { width: 2.5 }), [here.geometry, link].map(toFeature));
  show(lineStyle(COLORS.selected, { width: 2, dash: [1, 6] }), [toFeature(there.geometry)]);
  show(dotStyle(COLORS.selected, 3), [toDots([here.point])]);
});
