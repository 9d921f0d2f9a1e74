import { html } from "../../vendor/preact.js";

/** A class's colour. Without one it is a ring. @param {{colour?: string | null}} props */
export const ClassDot = ({ colour }) =>
  html`<span class="class-dot" style=${{ background: colour ?? "none" }} />`;
