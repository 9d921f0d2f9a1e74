import { batch } from "../vendor/preact.js";
import { classesHaveKeys, classKeys, DIGITS } from "./class-actions.js";
import { toggleComplete } from "./dialogs/complete.js";
import { showExport } from "./dialogs/export.js";
import { showHelp } from "./dialogs/help.js";
import { filled, gridsVisible, layers, overlaysHidden } from "./map/layers.js";
import { fit, zoomBy } from "./map/map.js";
import { takeBackPoint } from "./map/strokes.js";
import { toggleChannel } from "./panels/layers/channels.js";
import { planeActions } from "./planes.js";
import { acceptConfident } from "./review/accept-confident.js";
import { linkReview } from "./review/doubtful-links.js";
import { nextReviewItem } from "./review/review-queue.js";
import { confirmFrame, previousFrame, stopChecking } from "./review/spot-check.js";
import { neighbour, openImage } from "./route.js";
import { isProposal } from "./store/selection.js";
import { store } from "./store.js";
import { nextAlternative } from "./tools/pick.js";
import * as tools from "./tools/registry.js";
import { activeTool } from "./tools/tool.js";

/** @import { Action } from "./ui/action.js" */

/** @param {import("@preact/signals").Signal<boolean>} flag */
const toggling = (flag) => ({
  active: () => flag.value,
  run() {
    flag.value = !flag.value;
  },
});

/** @param {number} step */
const stepping = (step) => ({
  enabled: () => Boolean(neighbour(step)),
  run: () => openImage(Number(neighbour(step)?.id)),
});

const hasImage = () => Boolean(store.image.value);

/** The toolbar, group by group. @type {Action[][]} */
export const toolGroups = [];
for (const tool of Object.values(tools).sort((a, b) => a.slot[1] - b.slot[1])) {
  toolGroups[tool.slot[0]] ??= [];
  toolGroups[tool.slot[0]].push({
    label: tool.label,
    icon: tool.icon,
    keys: tool.key ? [tool.key.toUpperCase()] : [],
    enabled: tool.isOffered,
    active: () => activeTool.value === tool,
    run() {
      activeTool.value = tool;
      overlaysHidden.value = false;
    },
  });
}

/** @satisfies {Record<string, Action>} */
export const editing = {
  accept: {
    label: "Accept",
    icon: "Check",
    keys: ["Enter"],
    enabled: () => store.selection.value.some(isProposal),
    run: () => store.accept(),
  },
  discard: {
    label: "Reject or delete",
    icon: "Trash2",
    keys: ["Delete", "Backspace"],
    enabled: () => store.selection.value.length > 0,
    run: () => store.discard(),
  },
  cancel: {
    label: "Cancel, deselect",
    icon: "X",
    keys: ["Escape"],
    run() {
      if (!store.selection.value.length) activeTool.value = tools.trace;
      store.select([]);
    },
  },
  undo: {
    label: "Undo",
    icon: "Undo2",
    keys: ["Mod+Z"],
    enabled: () => Boolean(takeBackPoint.value) || store.canUndo.value,
    run: () => (takeBackPoint.value ?? store.undo)(),
  },
  redo: {
    label: "Redo",
    icon: "Redo2",
    keys: ["Mod+Shift+Z", "Mod+Y"],
    enabled: () => store.canRedo.value,
    run: store.redo,
  },
  complete: {
    label: "Mark the image complete",
    icon: "CircleCheck",
    keys: ["Mod+Enter"],
    enabled: () => Boolean(store.history.value),
    active: () => store.isComplete.value,
    run: toggleComplete,
  },
};

/** @satisfies {Record<string, Action>} */
export const viewing = {
  previous: { label: "Previous image", icon: "ChevronLeft", keys: ["ArrowLeft"], ...stepping(-1) },
  next: { label: "Next image", icon: "ChevronRight", keys: ["ArrowRight"], ...stepping(1) },
  zoomIn: { label: "Zoom in", icon: "Plus", keys: ["+", "="], enabled: hasImage, run: () => zoomBy(1.6) },
  zoomOut: { label: "Zoom out", icon: "Minus", keys: ["-"], enabled: hasImage, run: () => zoomBy(1 / 1.6) },
  fit: {
    label: "Fit the image",
    icon: "Maximize",
    keys: ["0"],
    run: () => store.image.value && fit(store.image.value),
  },
  hide: { label: "Hide overlays", icon: "EyeOff", keys: ["H"], ...toggling(overlaysHidden) },
  fill: { label: "Fill objects", icon: "Contrast", keys: ["F"], ...toggling(filled) },
  grid: {
    label: "Show the grids",
    icon: "Grid3x3",
    keys: ["G"],
    active: () => gridsVisible.value,
    run() {
      const visible = !gridsVisible.value;
      batch(() => {
        layers.grid.visible.value = layers.correctedGrid.visible.value = visible;
      });
    },
  },
  channel: {
    label: "Show or hide a channel",
    icon: "Layers",
    get keys() {
      const shifted = DIGITS.map((digit) => `Shift+${digit}`);
      return classesHaveKeys() ? shifted : DIGITS;
    },
    run: (/** @type {string | undefined} */ key) => toggleChannel(Number(key?.at(-1)) - 1),
  },
  export: { label: "Export", icon: "Download", keys: ["E"], enabled: hasImage, run: showExport },
  help: { label: "Help", icon: "CircleQuestionMark", keys: ["?"], run: () => showHelp(actions) },
};

/** The one table behind the shortcuts and the help. A key runs the first of its actions that is enabled. @type {Record<string, Action[]>} */
export const actions = {
  Tools: toolGroups.flat(),
  "While checking": [confirmFrame, previousFrame, stopChecking],
  Stacks: [...Object.values(planeActions), ...Object.values(linkReview)],
  Editing: [nextAlternative, nextReviewItem, acceptConfident, classKeys, ...Object.values(editing)],
  Viewing: Object.values(viewing),
};
