// The first screen: a new file, and past work.

import { h, heading } from "./dom.js";
import { workLists } from "./lists.js";
import { uploader } from "./upload.js";

export function homeScreen({ account, refresh }) {
  return [
    heading(
      "Estimate the effects of correlated exposures",
      h("p", "Give a file, say which columns are which, and get the tables and figures for your paper."),
    ),
    uploader(account),
    workLists(refresh),
  ];
}
