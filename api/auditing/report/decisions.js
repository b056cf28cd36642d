// The decisions: which are allowed, and how they are undone. Nothing here touches the page.

const DECISIONS = ["keep", "blank", "replace", "drop"];
const CONVERSION = /^[×÷]\s*\d[\d,]*(\.\d+)?(\s*\(.*\))?$/;

const commas = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${commas(number)} ${noun}${number === 1 ? "" : "s"}`;
const allows = (finding, decision) => !decision || (DECISIONS.includes(decision) && finding.allowed.includes(decision[0]));
const isConversion = (finding) => finding.kind === "column" && finding.source === "units";
const changesCell = (decision) => decision === "blank" || decision === "replace";

function grouped(findings, keyOf) {
  const groups = new Map();
  for (const finding of findings) {
    const key = keyOf(finding);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(finding);
  }
  return groups;
}

// Few keyboards have × and ÷.
function asTyped(finding, text) {
  return isConversion(finding) ? text.trim().replace(/^[x*]/i, "×").replace(/^\//, "÷") : text;
}

class Decisions {
  constructor(findings) {
    this.findings = findings;
    this.byRow = grouped(findings, (finding) => finding.position);
    this.byCause = grouped(findings, (finding) => finding.cause);
    this.history = [];
    for (const finding of findings) finding.given = { decision: finding.decision, expected: finding.expected };
  }

  sharing(finding) {
    return this.byCause.get(finding.cause);
  }

  lacksExpected(finding, expected) {
    if (isConversion(finding)) return !CONVERSION.test(expected) || !/[1-9]/.test(expected);
    return !expected.trim();
  }

  // Why this cannot be decided; nothing if it can.
  refusal(finding, decision, expected) {
    if (!allows(finding, decision)) return `This finding does not take “${decision}”.`;
    if (decision === "replace" && this.lacksExpected(finding, expected)) {
      return isConversion(finding) ? "Type a conversion, such as ×1,000 or /100." : "To replace it, type the right value.";
    }
    const others = finding.position < 0 ? [] : this.byRow.get(finding.position).filter((other) => other !== finding);
    const changed = decision === "drop" && others.find((other) => changesCell(other.decision));
    if (changed) return `Row ${finding.row} cannot be dropped while its ${changed.column} is set to ${changed.decision}. Clear that first.`;
    const dropped = changesCell(decision) && others.find((other) => other.decision === "drop");
    if (dropped) return `Row ${finding.row} is dropped, by its finding on ${dropped.column || "the whole row"}. Clear that first.`;
    if (decision === "replace" && this.overlapping(finding, expected).length) {
      return `${finding.column} cannot be replaced both as a column and in a single cell. Clear one of them first.`;
    }
    return "";
  }

  // The replacements, of a whole column or of its cells, that would put another value in a cell than this one does.
  overlapping(finding, expected) {
    const isWhole = finding.kind === "column";
    const others = isWhole ? this.findings.filter((other) => other.position >= 0) : this.byRow.get(-1) ?? [];
    return others.filter((other) =>
      other.decision === "replace" && other.column === finding.column &&
      (isConversion(isWhole ? finding : other) || (other.value === finding.value && other.expected !== expected)));
  }

  // One step that can be undone. It returns the reasons for the changes that were refused.
  change(changes) {
    const before = [], refusals = [];
    for (const { finding, decision, expected } of changes) {
      const refusal = this.refusal(finding, decision, expected);
      if (refusal) refusals.push(refusal);
      if (refusal || (decision === finding.decision && expected === finding.expected)) continue;
      before.push({ finding, decision: finding.decision, expected: finding.expected });
      Object.assign(finding, { decision, expected });
    }
    if (before.length) this.history.push(before);
    return refusals;
  }

  // The value that the user typed for this finding, if all that share its cause hold the same wrong value.
  sharedExpected(finding) {
    const isTyped = finding.expected !== finding.given.expected && finding.expected.trim();
    return isTyped && this.sharing(finding).every((other) => other.value === finding.value) ? finding.expected : null;
  }

  // Other decisions stand, unless the user asks to overwrite them. Clearing takes those that are like this one's.
  decideCause(finding, decision, overwrite) {
    const all = this.sharing(finding), typed = decision === "replace" ? this.sharedExpected(finding) : null;
    const isFree = decision
      ? (other) => !other.decision || (other.decision === decision && (typed ?? other.expected) === other.expected)
      : (other) => !other.decision || other.decision === finding.decision;
    const free = all.filter((other) => overwrite || isFree(other));
    const wasTyped = (other) => !overwrite && other.expected !== other.given.expected;
    const changes = free.map((other) => ({
      finding: other, decision, expected: wasTyped(other) ? other.expected : typed ?? other.expected,
    }));
    const refusals = this.change(changes);
    return { done: free.length - refusals.length, standing: all.length - free.length, refusals };
  }

  // The findings that were put back.
  undo() {
    const step = this.history.pop() ?? [];
    for (const { finding, decision, expected } of step) Object.assign(finding, { decision, expected });
    return step.map(({ finding }) => finding);
  }

  edits() {
    const isEdited = ({ decision, expected, given }) => decision !== given.decision || expected !== given.expected;
    return this.findings.filter(isEdited).map(({ line, decision, expected }) => [line, decision, expected]);
  }

  restore(edits) {
    const byLine = new Map(edits.filter(Array.isArray).map(([line, ...edit]) => [line, edit]));
    for (const finding of this.findings) {
      const [decision, expected] = byLine.get(finding.line) ?? [];
      const isSound = typeof decision === "string" && typeof expected === "string" && allows(finding, decision);
      Object.assign(finding, isSound ? { decision, expected } : finding.given);
    }
    this.history = [];
  }
}
