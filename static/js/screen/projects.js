import { html, useState } from "../../vendor/preact.js";
import { api, apiUrl } from "../api.js";
import { moveToBin, showBin } from "../dialogs/bin.js";
import { openArchive, startProject } from "../file-import.js";
import { pickFiles } from "../file-picking.js";
import { moment, plural } from "../format-text.js";
import { downloadResult } from "../jobs.js";
import { address } from "../route.js";
import { Button, Icon, IconButton } from "../ui/controls.js";
import { ask, askToRename } from "../ui/dialog.js";
import { Empty, Note } from "../ui/panel-blocks.js";
import { Menu } from "../ui/popovers.js";
import { useGet } from "../ui/use-loaded.js";
import { ThemeButton, TopBar } from "./top-bar.js";

/** @import { Project } from "../types.js" */

const newProject = () =>
  ask(
    { title: "New project", label: "Name it after the objects that it will find", verb: "Create" },
    startProject,
  );

/** @param {{kind?: string}} props */
const Starters = ({ kind = "" }) => html`<div class="row">
  <${Button} icon="Archive" kind=${kind} onClick=${() => pickFiles({ accept: ".edgewise-project,.zip" }, openArchive)}>Import an archive<//>
  <${Button} icon="Plus" kind="primary ${kind}" onClick=${newProject}>New project<//>
</div>`;

/** @param {{project: Project, onChange: () => void}} props */
function Card({ project, onChange }) {
  const { id, name, cover_image_id: cover } = project;
  const path = `/projects/${id}`;
  const rename = () => askToRename("project", name, (text) => api.patch(path, { name: text }).then(onChange));
  const items = [
    { label: "Rename", icon: "Pencil", run: rename },
    {
      label: "Download as an archive",
      icon: "Archive",
      run: async () => downloadResult(await api.post(`${path}/archive`)),
    },
    { label: "Delete", icon: "Trash2", run: () => moveToBin(path, name, onChange) },
  ];
  return html`<li class="card">
    <a href=${address(id)} aria-label=${`Open ${name}`}>
      ${cover ? html`<img src=${apiUrl(`/images/${cover}/thumbnail`)} alt="" loading="lazy" />` : html`<${Icon} name="Images" />`}
    </a>
    <div class="row">
      <div class="grow">
        <h2 class="truncate"><a href=${address(id)} tabindex="-1">${name}</a></h2>
        <small>${plural(project.image_count, "image")} · ${moment(project.created_at)}</small>
      </div>
      <${Menu} label=${`More for ${name}`} items=${items} />
    </div>
  </li>`;
}

const Welcome = () => html`<div class="welcome">
  <img src="/static/icon.svg" alt="" width="56" height="56" />
  <h1>Trace a few. Review the rest.</h1>
  <p class="muted">Start a project, or drop a folder of images anywhere on this page.</p>
  <${Starters} kind="large" />
  <ol>
    <li><${Empty} icon="Lasso" title="Trace roughly" text="Draw quickly round a few objects. Each stroke snaps onto the boundary." /></li>
    <li><${Empty} icon="Sparkles" title="Review proposals" text="The model learns as you draw. Accept, reject or fix what it finds." /></li>
    <li><${Empty} icon="ChartColumn" title="Measure and export" text="Run it on every image, and take away outlines, sizes and the model." /></li>
  </ol>
</div>`;

/** The start screen, which lists the projects. */
export function Projects() {
  const [changes, setChanges] = useState(0);
  const reload = () => setChanges((count) => count + 1);
  /** @type {{data?: Project[], error?: Error}} */
  const { data: projects, error } = useGet("/projects", {}, [changes]);
  return html`<${TopBar}>
      <span class="grow" />
      <${IconButton} icon="Trash2" label="Deleted projects" onClick=${() => showBin("project", "/projects", reload)} />
      <${ThemeButton} />
    <//>
    <main class="projects">
      ${error && html`<${Note} warning>${error.message}<//>`}
      ${projects?.length === 0 && html`<${Welcome} />`}
      ${
        Boolean(projects?.length) &&
        html`<div class="row"><h1 class="grow">Projects</h1><${Starters} /></div>
        <ul class="cards">${projects?.map((project) => html`<${Card} key=${project.id} project=${project} onChange=${reload} />`)}</ul>`
      }
    </main>`;
}
