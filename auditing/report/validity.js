// Whether `apply` would take a replacement. validity.py says which forms of value each column takes.

const MONTHS = "january february march april may june july august september october november december".split(" ");
const DATE_PARTS = {
  Y: "\\d{4}", y: "\\d\\d", m: "\\d\\d?", d: "\\d\\d?", b: "[a-z]{3}", B: "[a-z]{3,9}",
  H: "[01]?\\d|2[0-3]", M: "[0-5]\\d", S: "[0-5]\\d", z: "Z|[-+](?:0\\d|1[0-4]):?[0-5]\\d",
};

const isConversion = (finding) => finding.kind === "column" && finding.source === "units";
const folded = (text) => text.toLowerCase().split(/\s+/).join(" ");

// As `zlib.crc32`. The page knows a column's categories only by this, since their rows may not be flagged.
function checksum(text) {
  let bits = -1;
  for (const byte of new TextEncoder().encode(text)) {
    bits ^= byte;
    for (let turn = 0; turn < 8; turn++) bits = (bits >>> 1) ^ (bits & 1 ? 0xedb88320 : 0);
  }
  return ~bits >>> 0;
}

// As `parse_numbers`: the value under that decimal mark, or NaN.
function numberUnder(mark, typed) {
  const text = typed.replaceAll("−", "-"), grouping = `[${mark === "." ? "," : "."}'’ \u00a0\u202f]`;
  const form = `^[-+]?((\\d+|[1-9]\\d{0,2}(${grouping}\\d{3})+)([${mark}]\\d*)?|[${mark}]\\d+)([eE][-+]?\\d+)?$`;
  return new RegExp(form).test(text) ? Number(text.replace(new RegExp(grouping, "g"), "").replace(mark, ".")) : NaN;
}

// The download has decimal points, so that reading comes first.
function numberOf(text, unit = "") {
  const bare = text.slice(text.startsWith(unit) ? unit.length : 0, text.endsWith(unit) ? text.length - unit.length : text.length);
  const digits = bare.replace(/^[$€£¥\s]+|[$€£¥\s]+$/g, "");
  return [".", ","].map((mark) => numberUnder(mark, digits)).find(Number.isFinite);
}

function factorFault(text) {
  const [, sign, digits = ""] = /^([×x*÷/:]?)\s*([\d.,][^()]*?)\s*(\(.*\))?$/i.exec(text) ?? [];
  const isUnclear = Math.abs(numberUnder(".", digits) - numberUnder(",", digits)) > 0 && digits.includes(",");
  if (isUnclear && digits !== "1,000" && sign !== "×" && sign !== "÷") return "Type the factor without its comma.";
  return numberOf(digits) > 0 ? "" : "Type a factor, such as x1000, /2.54 or 0.01.";
}

// The day's class in validity.py, if the text is a real date of this form.
function dayIn(form, text) {
  const pattern = form.replaceAll(".", "\\.").replace(/%(\w)/g, (_, part) => `(?<${part}>${DATE_PARTS[part]})`);
  const parts = new RegExp(`^${pattern}$`, "i").exec(text)?.groups;
  if (!parts) return null;
  const name = (parts.b ?? parts.B)?.toLowerCase(), day = Number(parts.d);
  const month = name ? MONTHS.findIndex((one) => (parts.b ? one.slice(0, 3) : one) === name) + 1 : Number(parts.m);
  const date = new Date(Date.UTC(parts.Y ?? 2000 + Number(parts.y), month - 1, day));
  if (date.getUTCMonth() !== month - 1 || date.getUTCDate() !== day) return null;
  return day === month ? "same" : day <= 12 ? "early" : "late";
}

function formFault({ forms, unit, dates, spellings }, text, old) {
  const fits = {
    text: true,
    number: numberOf(text, unit) !== undefined,
    truth: /^(true|false|1|0)$/i.test(text),
    clock: /^([01]?\d|2[0-3])(:[0-5]\d){1,2}$/.test(text),
  };
  if (forms.some((form) => fits[form]) || (text !== old && checksum(text) in spellings)) return "";
  if (Object.entries(dates).some(([form, days]) => days.includes(dayIn(form, text)))) return "";
  const dateForm = Object.keys(dates).find((form) => dates[form].includes("early"));
  const parts = { Y: "YYYY", y: "YY", m: "MM", d: "DD", b: "Mon", B: "Month", H: "hh", M: "mm", S: "ss", z: "Z" };
  if (dateForm) return `“${text}” is no clear date. Type it as ${dateForm.replace(/%(\w)/g, (_, part) => parts[part])}.`;
  const wanted = { number: unit ? `a number, in ${unit}` : "a number, with no unit", truth: "true or false", clock: "a time, such as 12:30" }[forms[0]];
  return `“${text}” does not fit the column. Type ${wanted ?? "a value like its others"}.`;
}

function classFault({ classes }, text) {
  const asTruth = (word) => ({ 1: "true", 0: "false" })[word] ?? word.toLowerCase();
  const isMeant = (name) =>
    name === text ||
    (/^(true|false)$/i.test(name) && asTruth(name) === asTruth(text)) ||
    (numberOf(name) !== undefined && numberOf(name) === numberOf(text));
  return classes.some(isMeant) ? "" : `“${text}” is none of the classes. Type one such as ${classes.slice(0, 5).join(", ")}.`;
}

function spellingFault({ forms, spellings }, text, old) {
  if (!forms.includes("text") || checksum(text) in spellings) return "";
  const usual = Object.keys(spellings).find((exact) => spellings[exact] === checksum(folded(text)));
  return usual && Number(usual) !== checksum(old) ? `“${text}” would be a new category. The column has it with other capitals or spaces.` : "";
}

// Why this cannot replace the finding's value; nothing if it can.
function replacementFault(finding, expected) {
  const text = expected.trim(), column = finding.validity;
  if (isConversion(finding)) return factorFault(text);
  if (!text) return "To replace it, type the right value.";
  if (text.includes("\ufffd")) return `“${text}” has lost a character. Type it again.`;
  if (expected === finding.given.expected && finding.takesExpected) return "";
  if (finding.kind === "label") return classFault(column, text);
  return formFault(column, text, finding.value) || spellingFault(column, text, finding.value);
}

// A comma can be read two ways, so the page shows the number that will be written.
function asTyped(finding, typed) {
  const text = typed.trim(), isNumber = !isConversion(finding) && String(finding.validity.forms) === "number";
  return isNumber && text.includes(",") ? String(numberOf(text, finding.validity.unit) ?? text) : text;
}
