// A simulated user works at random in two tabs, each with its own bad connection to the real server.
// The model keeps, for each object, what the user last saw of it.
import { ApiError, api, pause } from "/static/js/api.js";
import { contains, line, linesOf, mapLines } from "/static/js/geometry.js";
import { createStore } from "/static/js/store/create.js";
import { optimisticSteps, stepOf } from "/static/js/store/optimistic.js";
import { newId } from "/static/js/store/outbox.js";

const PATIENCE_MS = 30_000;
const never = () => new Promise(() => {});

/** Park and Miller's generator. */
function createRandom(seed) {
  let state = 1_000_003 * (seed + 1);
  return (items) => {
    state = (state * 48271) % 2147483647;
    return items[state % items.length];
  };
}

/** `link` is "up", "down", "full" (writes are refused for now) or "lossy" (it goes down under the next answer). */
function openTab(projectId, imageId, log, link = "up") {
  const tab = { link, notices: [], closed: false };
  const over =
    (method) =>
    async (...request) => {
      const check = () => {
        if (tab.link === "down") throw new ApiError("no answer", 0);
      };
      if (tab.closed) await never();
      check();
      if (method === "post" && tab.link === "full") throw new ApiError("the disk is full", 507);
      return api[method](...request).finally(async () => {
        if (tab.closed) await never();
        if (method === "post" && tab.link === "lossy") tab.link = "down";
        check();
      });
    };
  function notify(text) {
    tab.notices.push(text);
    log.push(`  told: ${text}`);
  }
  tab.store = createStore({ api: { get: over("get"), post: over("post") }, storage: localStorage, notify });
  tab.store.projectId.value = projectId;
  tab.store.imageId.value = imageId;
  return tab;
}

function close(tab) {
  tab.closed = true;
  tab.store.listening.value = false;
}

/**
 * Throws, with all that was done, as soon as a tab or the database differs from the model.
 * @returns How often each thing was done.
 */
export async function work({ seed, count, projectId, imageIds, objects, model }) {
  const choose = createRandom(seed);
  const log = [];
  const listPath = `/projects/${projectId}/classes`;
  const classes = [await api.post(listPath, { name: "a" }), await api.post(listPath, { name: "b" })];
  const tabs = [0, 1].map(() => openTab(projectId, imageIds[0], log));
  const spots = imageIds.flatMap((imageId) =>
    objects.map((object) => ({ ...object, imageId, seen: "", done: [], undone: [] })),
  );
  const steps = new Map();

  function fail(what) {
    throw new Error([what, ...log.slice(-150)].join("\n"));
  }

  async function until(what, condition) {
    const start = Date.now();
    while (!(await condition())) {
      if (Date.now() - start > PATIENCE_MS) fail(`never: ${what}`);
      await pause(5);
    }
  }

  const shapesAt = (shapes, spot) =>
    [...shapes].filter(({ geometry }) =>
      linesOf(geometry)[0].some((point) => contains(spot.surroundings, point)),
    );
  /** A moved outline is told by its `band`. The server names the piece that a split cuts off. */
  const tokenOf = ({ id, band, class_id }) =>
    id.length === newId().length ? `${id}@${band ?? 0}#${class_id}` : "piece";
  const describe = (shapes, spot) => shapesAt(shapes, spot).map(tokenOf).sort().join(" ");
  const view = ({ store }, spot) => describe(store.annotations.value.values(), spot);
  const waiting = ({ store }) => store.outbox.entries.value;
  const isBusy = (tab, spot) => waiting(tab).some((entry) => steps.get(stepOf(entry))?.spot === spot);
  const otherThan = (tab) => tabs.find((other) => other !== tab);
  const isBehind = (tab) =>
    otherThan(tab).store.images.value?.find(({ id }) => id === tab.store.imageId.value).revision >
    tab.store.revision.value;
  const isLoaded = ({ store }) => store.history.value && !store.annotationsMissing.value;
  const isCorrecting = ({ store }, id) =>
    store.unsaved.value.some(({ body }) => body.id === id && body.correction);

  function check(tab, spot) {
    if (view(tab, spot) !== spot.seen) fail(`a tab shows "${view(tab, spot)}", not "${spot.seen}"`);
  }

  /** An object that the tab shows as it is, with so many outlines, and that the other tab is not about to change. */
  function spotFor(tab, counts) {
    const fit = spots.filter(
      (spot) =>
        spot.imageId === tab.store.imageId.value &&
        counts.includes(spot.seen.split(" ").filter(Boolean).length) &&
        view(tab, spot) === spot.seen &&
        !tab.store.unsaved.value.some(({ body }) => body.correction && steps.get(body.id).spot === spot) &&
        !isBusy(otherThan(tab), spot) &&
        (spot.by === tab || !isBehind(tab)),
    );
    return isLoaded(tab) && fit.length ? choose(fit) : null;
  }

  /** Note the edit that the tab has just made. */
  function made(tab, spot, after) {
    const { id, correction } = waiting(tab).at(-1).body;
    steps.set(id, { spot, before: spot.seen, after });
    log.push(`  step ${id}: "${spot.seen}" to "${after}"`);
    Object.assign(spot, { seen: after, by: tab, done: [...spot.done, id], undone: [] });
    if (!correction) check(tab, spot);
    return true;
  }

  const outlinesAt = ({ store }, spot) => shapesAt(store.annotations.value.values(), spot);
  const shifted = ({ geometry }, by) => mapLines(geometry, (points) => points.map(([x, y]) => [x + by, y]));

  function move(tab, spot) {
    const [outline] = outlinesAt(tab, spot);
    const update = {
      id: outline.id,
      geometry: shifted(spot, choose([-1, 1])),
      band: 1 + (log.length % 250),
    };
    if (tab !== tabs[0]) update.band += 250;
    return {
      saved: tab.store.submit({ label: "Move", updated: [update] }),
      token: tokenOf({ ...outline, ...update }),
    };
  }

  function correct(tab, tool, spot, stroke) {
    const points = stroke.map(([x, y]) => [spot.centre[0] + x, spot.centre[1] + y]);
    tab.store.correct({ tool, stroke: points, proposals: [], snap: false, zoom: 1 });
  }

  async function travel(tab, route, from, to) {
    const { store } = tab;
    const here = waiting(tab).filter(({ imageId }) => imageId === store.imageId.value);
    const [id] = optimisticSteps(store.history.value, here)[from];
    if (!id || !isLoaded(tab)) return false;
    const { spot, before, after } = steps.get(id);
    if (!spot) return Boolean(store[route]());
    const isCurrent = view(tab, spot) === spot.seen || isCorrecting(tab, id);
    if (spot[from].at(-1) !== id || !isCurrent || isBusy(otherThan(tab), spot)) return false;

    const [wanted, told] = [route === "undo" ? before : after, tab.notices.length];
    let refused = false;
    store[route]().then((saved) => {
      refused = !saved;
    });
    const isShown = () => view(tab, spot) === wanted || (route === "redo" && isCorrecting(tab, id));
    await until(`the ${route} shows or is refused`, () => refused || isShown());
    if (refused && tab.notices.length === told) fail(`the ${route} was refused without a word`);
    if (!refused) {
      log.push(`  step ${id}: "${spot.seen}" to "${wanted}"`);
      Object.assign(spot, { seen: wanted, by: tab });
      spot[to].push(spot[from].pop());
    }
    return true;
  }

  const stored = async (imageId) => (await api.get(`/images/${imageId}/annotations`)).annotations;
  const asText = (shapes) =>
    JSON.stringify(
      [...shapes].sort((a, b) => a.order - b.order),
      (key, value) => (key === "class_name" ? undefined : value),
    );

  /** Let the connections recover. The database must then be as the model, and both tabs as the database. */
  async function settle() {
    for (const tab of tabs) tab.link = "up";
    await until("all is sent", () => tabs.every((tab) => isLoaded(tab) && !waiting(tab).length));
    for (const imageId of imageIds) {
      const shapes = await stored(imageId);
      for (const spot of spots.filter((each) => each.imageId === imageId))
        if (describe(shapes, spot) !== spot.seen)
          fail(`the database has "${describe(shapes, spot)}", but the user saw "${spot.seen}"`);
      for (const { store } of tabs.filter((tab) => tab.store.imageId.value === imageId))
        await until("a tab catches up", () => asText(store.annotations.value.values()) === asText(shapes));
    }
    return true;
  }

  /** Each says whether it could be done. */
  const actions = {
    trace(tab) {
      const [spot, id] = [spotFor(tab, [0, 1]), newId()];
      if (!spot) return false;
      const traced = { id, class_id: choose(classes).id, geometry: shifted(spot, choose([-1, 0, 1])) };
      tab.store.submit({ label: "Trace", created: [traced] });
      return made(tab, spot, tokenOf(traced));
    },
    /** The proposal may be one that the tab showed long ago. */
    accept(tab) {
      const spot = spotFor(tab, [0, 1]);
      if (!spot?.proposal) return false;
      tab.store.giveClass(choose(classes), [spot.proposal]);
      return made(tab, spot, tokenOf(waiting(tab).at(-1).body.created[0]));
    },
    move(tab) {
      const spot = spotFor(tab, [1]);
      return spot && made(tab, spot, move(tab, spot).token);
    },
    classify(tab) {
      const spot = spotFor(tab, [1]);
      if (!spot) return false;
      const [outline] = outlinesAt(tab, spot);
      const other = classes.find(({ id }) => id !== outline.class_id);
      tab.store.giveClass(other, [outline]);
      return made(tab, spot, tokenOf({ ...outline, class_id: other.id }));
    },
    /** A third party renames a class, or merges it until the next time. No stored class may change by that. */
    async reshuffle() {
      const path = `${listPath}/${classes[0].id}`;
      await api.post(`${path}/restore`);
      await api.patch(path, { name: `a${log.length}` });
      if (choose([true, false])) await api.delete(`${path}?into=${classes[1].id}`);
      return true;
    },
    erase(tab) {
      const spot = spotFor(tab, [1, 2]);
      if (!spot) return false;
      tab.store.discard(outlinesAt(tab, spot));
      return made(tab, spot, "");
    },
    split(tab) {
      const spot = spotFor(tab, [1]);
      if (!spot) return false;
      correct(tab, "split", spot, [
        [3, -spot.reach],
        [3, spot.reach],
      ]);
      return made(tab, spot, `${spot.seen} piece`);
    },
    merge(tab) {
      const spot = spotFor(tab, [2]);
      if (!spot) return false;
      correct(tab, "merge", spot, [
        [0, 0],
        [5, 0],
      ]);
      return made(tab, spot, spot.seen.split(" ")[0]);
    },
    /** The server refuses it. */
    stray(tab) {
      const geometry = line([
        [-30, -30],
        [-20, -25],
      ]);
      tab.store.submit({ label: "Trace", created: [{ geometry, kind: "boundary" }] });
      steps.set(waiting(tab).at(-1).body.id, {});
      return choose([true, false]) || travel(tab, "undo", "done", "undone");
    },
    undo: (tab) => travel(tab, "undo", "done", "undone"),
    redo: (tab) => travel(tab, "redo", "undone", "done"),
    connection(tab) {
      tab.link = choose(["up", "up", "down", "lossy", "lossy", "full"]);
      return true;
    },
    async otherImage(tab) {
      tab.store.imageId.value = imageIds.find((id) => id !== tab.store.imageId.value);
      await until("the image shows", () => isLoaded(tab) || tab.store.annotationsMissing.value);
      return true;
    },
    async reload(tab) {
      close(tab);
      const fresh = openTab(projectId, tab.store.imageId.value, log, choose(["up", "full"]));
      tabs[tabs.indexOf(tab)] = fresh;
      await until("the page loads", () => isLoaded(fresh));
      return true;
    },
    async newModel() {
      const form = new FormData();
      form.append(
        "file",
        new File([Uint8Array.from(atob(model), (byte) => byte.charCodeAt(0))], "a.edgewise"),
      );
      return api.post(`/projects/${projectId}/models`, form);
    },
    /** Both move one outline. The one that comes second is told, and overwrites nothing. */
    async clash(late) {
      const early = otherThan(late);
      early.store.imageId.value = late.store.imageId.value;
      await settle();
      const spot = spotFor(late, [1]);
      if (!spot) return false;
      late.link = "down";
      const lost = move(late, spot);
      const won = move(early, spot);
      made(early, spot, won.token);
      await won.saved;
      late.link = "up";
      if ((await lost.saved) || !late.notices.at(-1).includes("another tab")) fail("a clash went unnoticed");
      return true;
    },
    settle,
  };
  const often = ["trace", "undo", "undo", "redo", "redo", "connection"];
  const names = [...Object.keys(actions), ...often, ...often, "accept", "merge"];

  await actions.newModel();
  const tally = {};
  let index = 0;
  for (let acted = 0; acted < count || (acted < 3 * count && names.some((name) => !tally[name])); ) {
    if (choose([true, false, false, false])) index = 1 - index;
    const [name, tab] = [choose(names), tabs[index]];
    for (const spot of spots.filter(({ imageId }) => imageId === tab.store.imageId.value))
      spot.proposal =
        [...tab.store.proposals.value.values()].find(({ geometry }) => contains(geometry, spot.centre)) ??
        spot.proposal;
    log.push(`tab ${index}, ${tab.link}, ${waiting(tab).length} waiting: ${name}`);
    if (tab.store.image.value && (await actions[name](tab))) {
      tally[name] = (tally[name] ?? 0) + 1;
      acted += 1;
    } else log.push("  not possible");
    await pause(choose([0, 0, 5, 30]));
  }
  await settle();
  for (const _ of imageIds) {
    for (const tab of tabs) await actions.otherImage(tab);
    await settle();
  }
  tabs.forEach(close);
  return Object.fromEntries(Object.keys(actions).map((name) => [name, tally[name] ?? 0]));
}
