import { api } from "./api.js";
import { createStore } from "./store/create.js";
import { toast } from "./ui/toasts.js";

export const store = createStore({ api, storage: localStorage, notify: toast });
