// What the browser keeps: the key, and unfinished forms. Both go when the tab closes, unless the user asks otherwise.

const KEY = "coexpo.key";

export const key = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function signIn(secret, stay = false) {
  signOut();
  (stay ? localStorage : sessionStorage).setItem(KEY, secret);
}

export function signOut() {
  for (const storage of [sessionStorage, localStorage]) {
    for (const name of Object.keys(storage)) if (name.startsWith("coexpo.")) storage.removeItem(name);
  }
}

export const recall = (name) => JSON.parse(sessionStorage.getItem(`coexpo.${name}`));
export const keep = (name, value) => sessionStorage.setItem(`coexpo.${name}`, JSON.stringify(value));
