// The service words its remedies for a spec file and a terminal. Here they are put in terms of this page's fields.

const REMEDIES = [
  [/, as in \{"column": .*?"event": .*?\}\./, "."],
  [/"detection": \{[^}]*\}/, "the limit divided by √2"],
  [/"transform": "log1p", or give a "detection" limit for the zeros/, "the log of 1 + value"],
  [/set "type": "categorical"/g, "enter it as categories"],
  [/"scale": "sd", or a number/, "the standard deviation"],
  [/"(transform|quantiles)"/g, "$1"],
  [/\bmissing_codes\b/g, "“Codes for missing” in More options"],
  [/outcome\.dispersion/, "the outcome's dispersion"],
  [/\b(header|last|skip|short)_(rows?)\b/g, "“$1 $2”"],
  [/: extend the run, or raise.*/, "."],
  [/ The administrator makes one with .*/, " Ask your administrator for a new one."],
];

export const reworded = (text) => REMEDIES.reduce((result, [pattern, words]) => result.replace(pattern, words), text);

/** The pointer of the field that puts a problem right. A key that is wanted has no place in the spec yet. */
export const fieldOf = ({ pointer, detail }) =>
  pointer === "/outcome" && detail.includes('"event":') ? "/outcome/event" : pointer;
