// What the browser keeps: the key, and unfinished forms. Both go when the tab closes, unless the user asks otherwise.

const KEY = "coexpo.key";

export const key = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

/** What the service last said of sign-on: whether it has a provider, and whose session this browser holds. */
export const signOn = { provider: false, user: null };

/** A session's cookie is out of the page's reach, and counts only beside the name of its user. */
export const credentials = () =>
  key() ? { Authorization: `Bearer ${key()}` } : { "X-Coexpo-User": encodeURIComponent(signOn.user ?? "") };

export function signIn(secret, stay = false) {
  signOut();
  (stay ? localStorage : sessionStorage).setItem(KEY, secret);
}

export function signOut() {
  signOn.user = null;
  for (const storage of [sessionStorage, localStorage]) {
    for (const name of Object.keys(storage)) if (name.startsWith("coexpo.")) storage.removeItem(name);
  }
}

export const recall = (name) => JSON.parse(sessionStorage.getItem(`coexpo.${name}`));
export const keep = (name, value) => sessionStorage.setItem(`coexpo.${name}`, JSON.stringify(value));
