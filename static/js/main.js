import { html, render } from "../vendor/preact.js";
import { ApiError } from "./api.js";
import { listenToKeys } from "./keyboard.js";
import { setUpMap } from "./map/setup.js";
import { followAddress } from "./route.js";
import { Editor } from "./screen/editor.js";
import { Projects } from "./screen/projects.js";
import { DropTarget, Uploads } from "./screen/uploads.js";
import { store } from "./store.js";
import { showWaitingCorrections } from "./tools/correcting.js";
import { activeTool, runTools } from "./tools/tool.js";
import { trace } from "./tools/trace.js";
import { closeDialog, dialog } from "./ui/dialog.js";
import { Tooltip } from "./ui/popovers.js";
import { Toasts, toast } from "./ui/toasts.js";

const Screen = () => (store.projectId.value === null ? html`<${Projects} />` : html`<${Editor} />`);
const OpenDialog = () => dialog.value;

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof ApiError)) return;
  event.preventDefault();
  toast(event.reason.message, { error: true });
});
addEventListener("beforeunload", (event) => {
  if (!store.outbox.isKept()) event.preventDefault();
});
// Back and Forward work behind a dialog, which would then act on another project or image.
addEventListener("hashchange", closeDialog);
document.addEventListener("visibilitychange", () => {
  store.listening.value = !document.hidden;
});

activeTool.value = trace;
followAddress();
setUpMap();
showWaitingCorrections();
runTools();
listenToKeys();
render(
  html`<${Screen} /><${Uploads} /><${DropTarget} /><${OpenDialog} /><${Toasts} /><${Tooltip} />`,
  /** @type {HTMLElement} */ (document.getElementById("app")),
);
