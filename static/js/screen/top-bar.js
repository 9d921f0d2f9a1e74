import { effect, html, signal } from "../../vendor/preact.js";
import { IconButton } from "../ui/controls.js";

/** @import { Children } from "../ui/controls.js" */

const THEME = "edgewise.theme";
const theme = signal(localStorage.getItem(THEME));

effect(() => {
  if (!theme.value) return;
  document.documentElement.dataset.theme = theme.value;
  localStorage.setItem(THEME, theme.value);
});

/** The switch between the light and dark themes. */
export function ThemeButton() {
  const dark = theme.value ? theme.value === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  function toggle() {
    theme.value = dark ? "light" : "dark";
  }
  return html`<${IconButton} icon=${dark ? "Sun" : "Moon"} label=${dark ? "Light theme" : "Dark theme"} onClick=${toggle} />`;
}

/** The header of every screen. @param {{children: Children}} props */
export function TopBar({ children }) {
  return html`<header class="top-bar">
    <a class="brand" href="#/" data-tip="All projects">
      <img src="/static/icon.svg" alt="" width="22" height="22" />Edgewise
    </a>
    ${children}
  </header>`;
}
