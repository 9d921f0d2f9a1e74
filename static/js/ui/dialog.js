import { html, signal, useLayoutEffect, useRef } from "../../vendor/preact.js";
import { Button, IconButton } from "./controls.js";

/** @import { Children } from "./controls.js" */

/** The dialog that is open. */
export const dialog = signal(/** @type {Children} */ (null));

/** Close the open dialog. */
export function closeDialog() {
  dialog.value = null;
}

/** A modal dialog. @param {{title: string, wide?: boolean, footer?: Children, children: Children}} props */
export function Dialog({ title, wide, footer, children }) {
  const element = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => {
    const shown = element.current;
    shown?.showModal();
    shown?.querySelector(/** @type {"input"} */ ("input[autofocus]"))?.select();
    return () => shown?.close();
  }, []);
  return html`<dialog ref=${element} class="floating ${wide ? "wide" : ""}" aria-label=${title} onCancel=${closeDialog}>
    <header class="row">
      <h2 class="grow truncate">${title}</h2>
      <${IconButton} icon="X" label="Close" data-tip=${undefined} onClick=${closeDialog} />
    </header>
    <div class="stack" tabindex=${footer ? undefined : 0}>${children}</div>
    ${footer && html`<footer class="row">${footer}</footer>`}
  </dialog>`;
}

/**
 * Ask for one line of text. `submit` is not called if the user cancels.
 * @param {{title: string, label: string, value?: string, verb: string}} question
 * @param {(text: string) => unknown} submit
 */
export function ask({ title, label, value = "", verb }, submit) {
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  function finish(event) {
    event.preventDefault();
    const text = String(new FormData(event.currentTarget).get("answer")).trim();
    closeDialog();
    submit(text);
  }
  const footer = html`<${Button} onClick=${closeDialog}>Cancel<//>
    <${Button} kind="primary" type="submit" form="question">${verb}<//>`;
  dialog.value = html`<${Dialog} title=${title} footer=${footer}>
    <form id="question" onSubmit=${finish}>
      <label class="stack">
        <span class="muted">${label}</span>
        <input type="text" name="answer" defaultValue=${value} required pattern=".*\\S.*" maxlength="200"
          autocomplete="off" autofocus />
      </label>
    </form>
  <//>`;
}

/**
 * Ask for a new name, and pass it to `rename`.
 * @param {"project" | "image"} noun @param {string | undefined} name @param {(name: string) => unknown} rename
 */
export const askToRename = (noun, name, rename) =>
  ask({ title: `Rename ${noun}`, label: "Name", value: name, verb: "Rename" }, rename);

/**
 * Ask before doing something. `run` is not called if the user cancels.
 * @param {{title: string, verb: string, paragraphs: string[]}} question @param {() => unknown} run
 */
export function askToConfirm({ title, verb, paragraphs }, run) {
  const footer = html`<${Button} onClick=${closeDialog}>Cancel<//>
    <${Button} kind="primary" onClick=${() => [closeDialog(), run()]}>${verb}<//>`;
  dialog.value = html`<${Dialog} title=${title} footer=${footer}>${paragraphs.map((text) => html`<p>${text}</p>`)}<//>`;
}
