// The service words its remedies for a spec file and a terminal. Here they are put in terms of this page's fields.

const CODES = "under More options, “Codes in one column”";
const REMEDIES = [
  [/(?:set |as in )missing_codes: \{(".*?"): \[(.*?)\]\}/g, `give $1 the codes $2 ${CODES}`],
  [/in the form missing_codes: \{.*?\]\}/, CODES],
  [/set as_recorded: \[(".*?")\]/g, `say that the odd values of $1 are real ${CODES}`],
  [/give it "detection": \{"negative_limits": true\}/, `say so of its odd values ${CODES}`],
  [/set "random_intercepts": \[\]/, "tick “Take the rows as independent” under More options"],
  [/give (".*?") "levels": .*/, "put the levels of $1 in order, under Exposures."],
  [/, as in \{"column": .*?"event": .*?\}\./, "."],
  [/"detection": \{[^}]*\}/, "the limit divided by √2"],
  [/"transform": "log1p", or give a "detection" limit for the zeros/, "the log of 1 + value"],
  [/set "type": "categorical"/g, "enter it as categories"],
  [/"scale": "sd", or a number/, "the standard deviation"],
  [/"(transform|quantiles)"/g, "$1"],
  [/\bmissing_codes\b/g, "“Codes in one column” in More options"],
  [/outcome\.dispersion/, "the outcome's dispersion"],
  [/\b(header|last|skip|keep|short)_(rows?)\b/g, "“$1 $2”"],
  [/: extend the run, or raise.*/, "."],
  [/ The administrator makes one with .*/, " Ask your administrator for a new one."],
];

export const reworded = (text) => REMEDIES.reduce((result, [pattern, words]) => result.replace(pattern, words), text);

/** The pointer of the field that puts a problem right. A key that is wanted has no place in the spec yet. */
export const fieldOf = ({ pointer, detail }) =>
  pointer === "/outcome" && detail.includes('"event":') ? "/outcome/event" : pointer;
