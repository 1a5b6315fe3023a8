// From the address to a screen. The address holds all that a reload needs.

import { adminScreen } from "./admin.js";
import * as api from "./api.js";
import { failure, fill, h, heading, waiting } from "./dom.js";
import { datasetScreen } from "./form/screen.js";
import { homeScreen } from "./home.js";
import { keysScreen, loginScreen } from "./keys.js";
import { families, keepModels } from "./models.js";
import { projectScreen, projectsScreen } from "./projects.js";
import { batchScreen } from "./results/batch.js";
import { jobScreen } from "./results/job.js";
import * as session from "./session.js";
import { refusalText, signInScreen } from "./sign-in.js";

const SCREENS = { "": homeScreen, projects: projectsScreen, keys: keysScreen, admin: adminScreen };
const SCREENS_OF_ONE = {
  datasets: datasetScreen,
  jobs: jobScreen,
  batches: batchScreen,
  projects: projectScreen,
  login: loginScreen,
};
const ELEMENTS = ["screen", "account", "user", "admin", "sign-out"];
const [screen, accountBar, userName, adminLink, signOut] = ELEMENTS.map((id) => document.getElementById(id));
const otherTabs = new BroadcastChannel(`coexpo ${location.pathname}`);
let account = null;

function askForKey(message) {
  api.leaveScreen();
  session.signOut();
  [account, accountBar.hidden] = [null, true];
  fill(screen, signInScreen(show, message));
}

/** A link's key leaves the address at once, so that it is not bookmarked or passed on. */
function takeKeyFromAddress() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key === null) return;
  history.replaceState(null, "", `${location.pathname}#/`);
  session.signIn(encodeURIComponent(key));
  account = null;
}

/** What a return from the provider left: the code of a refusal, or else the place to go on to. */
function takeSignOnFromAddress() {
  const refused = new URLSearchParams(location.hash.slice(1)).get("refused");
  const destination = session.recall("destination");
  if (refused || destination) history.replaceState(null, "", `${location.pathname}${destination ?? "#/"}`);
  if (destination) session.keep("destination", null);
  return refused && refusalText(refused);
}

async function show() {
  takeKeyFromAddress();
  const refusal = takeSignOnFromAddress();
  api.leaveScreen();
  const signal = api.screenSignal();
  const [, kind = "", id = "", tab] = location.hash.split("/");
  fill(screen, waiting("Loading"));
  try {
    if (!account) Object.assign(session.signOn, await api.json("../auth/status"));
    if (!session.key() && !session.signOn.user) return askForKey(refusal);
    account ??= await api.json("me");
    adminLink.hidden = !account.administrator;
    if (!families) keepModels(await api.json("models"));
    [userName.textContent, accountBar.hidden] = [account.user, false];
    const screens = id ? SCREENS_OF_ONE : SCREENS;
    if (!Object.hasOwn(screens, kind) || !/^\w*$/.test(id))
      throw new api.ApiError({ status: 404, detail: "There is no such page." });
    const content = await screens[kind]({ id, tab, account, refresh: show });
    if (!signal.aborted) fill(screen, content);
  } catch (error) {
    if (signal.aborted) return;
    const absent = error.status === 404;
    const back = h("p", h("a", { href: "#/" }, "Go to your data and fits"));
    fill(screen, heading(absent ? "Not found" : "This did not load"), failure(error, absent ? null : show), back);
  }
}

signOut.onclick = async () => {
  try {
    if (session.signOn.user) {
      await api.json("../auth/logout", { method: "POST", signal: null });
      otherTabs.postMessage("signed out");
    }
    history.replaceState(null, "", location.pathname);
    askForKey();
  } catch (error) {
    fill(screen, heading("You are still signed in"), failure(error, signOut.onclick));
  }
};
otherTabs.addEventListener("message", () => session.key() || askForKey());
addEventListener("keyrefused", (event) => askForKey(event.detail));
addEventListener("hashchange", () => {
  scrollTo(0, 0);
  show();
});
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
show();
