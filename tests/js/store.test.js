import assert from "node:assert/strict";
import { test } from "node:test";
import { ApiError, pause } from "../../static/js/api.js";
import { mapLines } from "../../static/js/geometry.js";
import { openStore, square, until } from "./fake-server.js";

const outline = { id: "a", revision: 3, kind: "object", origin: "snapped", geometry: square(0) };
const proposal = { id: "p", geometry: square(20), doubt: 0.2 };
const stroke = (id) => ({ label: "Trace", created: [{ id, geometry: square(10 * id.charCodeAt(0)) }] });
const shown = (store) => [...store.annotations.value.keys()];

test("a stroke shows before the server answers, and then becomes its outline", async () => {
  const { store, next, storage } = await openStore();
  const saved = store.submit(stroke("s"));
  assert.equal(store.annotations.value.get("s").origin, "traced");

  (await next()).answer({ annotations: [{ ...outline, id: "s" }] });
  assert.equal(await saved, true);
  assert.equal(store.annotations.value.get("s").origin, "snapped");
  assert.equal(storage.length, 0);
});

test("an edit to an unsaved stroke is based on the revision that the stroke gets", async () => {
  const { store, next } = await openStore();
  store.submit(stroke("s"));
  store.submit({ label: "Delete", deleted: [{ id: "s" }] });
  assert.deepEqual(shown(store), []);

  (await next()).answer({ annotations: [{ ...outline, id: "s", revision: 7 }] });
  assert.deepEqual((await next()).body.deleted, [{ id: "s", revision: 7 }]);
});

test("a write that got no answer is sent again under the same id", async () => {
  const { store, next } = await openStore();
  store.submit(stroke("s"));
  const first = await next();
  first.refuse(0);
  await until(() => store.outbox.problem.value);
  assert.deepEqual(shown(store), ["s"]);

  const second = await next();
  assert.deepEqual(second.body, first.body);
  second.answer();
  await until(() => !store.outbox.problem.value);
});

test("unsent strokes come back after a reload, in their order", async () => {
  const before = await openStore();
  for (const id of "xyz") before.store.submit(stroke(id));

  const { store, next } = await openStore({ storage: before.storage });
  assert.deepEqual(shown(store), [..."xyz"]);
  for (const id of "xyz") {
    const write = await next();
    assert.equal(write.body.created[0].id, id);
    write.answer();
  }
});

test("after a reload, a stroke whose answer was lost is still undone at once", async () => {
  const before = await openStore();
  before.store.submit(stroke("a"));
  const done = (await before.next()).body.id;

  const { store } = await openStore({ storage: before.storage, annotations: [outline], done });
  store.undo();
  assert.deepEqual(shown(store), []);
});

test("unsent strokes stay out of another workspace's project with the same id", async () => {
  const before = await openStore();
  before.store.submit(stroke("s"));

  const { store, writes, storage } = await openStore({ storage: before.storage, created: "yesterday" });
  assert.deepEqual([shown(store), writes, storage.length], [[], [], 1]);
});

test("an undo is reported if it changes only another plane", async () => {
  const { store, next, notices } = await openStore({ annotations: [outline] });
  for (const id of ["a", "elsewhere"]) {
    assert.deepEqual(notices, []);
    const undone = store.undo();
    (await next()).answer({ deleted: [id] });
    await undone;
  }
  assert.match(notices[0].text, /another plane/);
});

test("proposals go when the project has no model any more", async () => {
  const { store } = await openStore({ proposals: [proposal] });
  assert.equal(store.proposals.value.size, 1);
  store.status.value = { ...store.status.value, model: null };
  assert.deepEqual([store.proposals.value.size, store.proposedBy.value], [0, null]);
});

test("undo and redo act at once on unsaved strokes", async () => {
  const { store } = await openStore();
  store.submit(stroke("x"));
  store.submit(stroke("y"));
  store.undo();
  assert.deepEqual(shown(store), ["x"]);
  store.redo();
  assert.deepEqual(shown(store), ["x", "y"]);
});

test("an undo names its step, and goes with it if that is refused", async () => {
  const { store, next, notices } = await openStore({ annotations: [outline] });
  store.submit(stroke("stray"));
  store.undo();
  store.submit(stroke("s"));
  store.undo();
  (await next()).refuse(422);
  const kept = await next();
  kept.answer({ annotations: [{ ...outline, id: "s" }] });
  assert.equal((await next()).body.step, kept.body.id);
  assert.deepEqual([shown(store), notices], [["a"], []]);
});

test("an undo of saved work shows before it is sent, or is refused and never sent", async () => {
  const { store, api, next, writes, notices } = await openStore({ annotations: [outline] });
  const { get } = api;
  api.get = () => Promise.reject(new ApiError("away", 0));
  assert.equal(await store.undo(), false);
  assert.deepEqual([shown(store), writes, notices.length], [["a"], [], 1]);

  api.get = get;
  store.undo();
  const write = await next();
  assert.deepEqual(shown(store), []);
  write.answer();
});

test("tracing an object again hides its outline at once, but a small body within it does not", async () => {
  const { store } = await openStore({ annotations: [outline] });
  const body = mapLines(square(0), (points) => points.map(([x, y]) => [1 + x / 2, 1 + y / 2]));
  store.submit({ label: "Trace", created: [{ id: "body", geometry: body }] });
  store.submit({ label: "Trace", created: [{ id: "again", geometry: square(1) }] });
  assert.deepEqual(shown(store), ["body", "again"]);
  store.undo();
  assert.deepEqual(shown(store), ["a", "body"]);
});

test("a conflict shows the other tab's outline, and mine only if I insist", async () => {
  const { store, next, server, notices } = await openStore({ annotations: [outline] });
  const saved = store.submit({ label: "Move", updated: [{ id: "a", geometry: square(1) }] });
  server.annotations = [{ ...outline, revision: 4, geometry: square(2) }];
  (await next()).refuse(409);
  assert.equal(await saved, false);
  await until(() => store.annotations.value.get("a").revision === 4);
  assert.deepEqual(store.annotations.value.get("a").geometry, square(2));

  notices[0].action.run();
  assert.deepEqual((await next()).body.updated, [{ id: "a", revision: 4, geometry: square(1) }]);
});

test("a refused stroke is explained, and does not hold up the next", async () => {
  const { store, next, notices } = await openStore();
  store.submit(stroke("bad"));
  store.submit(stroke("good"));
  (await next()).refuse(422);
  assert.equal((await next()).body.created[0].id, "good");
  assert.deepEqual([shown(store), notices.length], [["good"], 1]);
});

test("a stroke is saved to its own image after the user has moved on", async () => {
  const { store, next } = await openStore();
  store.submit(stroke("s"));
  store.imageId.value = 2;
  const write = await next();
  write.answer({ annotations: [{ ...outline, id: "s" }], outlines: 1 });
  await until(() => store.images.value[0].outlines === 1);
  assert.deepEqual([write.path, shown(store)], ["/images/1/changes", []]);
});

test("accepting copies the shape that was selected, though a new model has replaced it", async () => {
  const { store, next, server } = await openStore({ proposals: [proposal] });
  store.select(["p"]);
  server.proposals = [{ ...proposal, id: "q", geometry: square(22) }];
  store.status.value = { ...store.status.value, model: { id: 2 } };
  await until(() => store.proposals.value.has("q"));

  store.accept();
  const [created] = (await next()).body.created;
  assert.deepEqual([created.origin, created.geometry, store.selection.value], ["accepted", square(20), []]);
});

test("discarding rejects proposals and deletes outlines in one step", async () => {
  const { store, next } = await openStore({ annotations: [outline], proposals: [proposal] });
  store.select(["a", "p"]);
  store.discard();
  assert.equal(store.proposals.value.size, 0);

  const { body } = await next();
  assert.deepEqual([body.created[0].origin, body.deleted], ["rejected", [{ id: "a", revision: 3 }]]);
});

test("a slow answer from before a change of the project does not take the change back", async () => {
  const { store, api } = await openStore();
  const { get } = api;
  const asked = [];
  api.get = (path, query, signal) =>
    path === "/projects/1"
      ? new Promise((resolve, reject) => {
          asked.push(resolve);
          signal.addEventListener("abort", reject);
        })
      : get(path, query);
  api.patch = async (_path, { name }) => ({ id: 1, name });
  store.refresh();
  await store.updateProject({ name: "new" });
  asked[0]({ id: 1, name: "old" });
  await pause(5);
  assert.equal(store.project.value.name, "new");
});
