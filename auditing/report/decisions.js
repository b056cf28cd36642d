// The decisions: which are allowed, and how they are undone. Nothing here touches the page.

const DECISIONS = ["keep", "blank", "replace", "drop"];

const commas = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${commas(number)} ${noun}${number === 1 ? "" : "s"}`;
const allows = (finding, decision) => !decision || (DECISIONS.includes(decision) && finding.allowed.includes(decision[0]));
const changesCell = (decision) => decision === "blank" || decision === "replace";
// A value that the user typed is none.
const isEstimate = ({ exact, expected, given }) => !exact && expected !== "" && expected === given.expected;

function grouped(findings, keyOf) {
  const groups = new Map();
  for (const finding of findings) {
    const key = keyOf(finding);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(finding);
  }
  return groups;
}

class Decisions {
  // `carried` are the earlier decisions that the download holds too, though the page does not list them.
  constructor(findings, carried) {
    this.carried = grouped(carried, (line) => line.record);
    this.byRow = grouped(findings, (finding) => finding.position);
    this.byCause = grouped(findings, (finding) => finding.cause);
    this.history = [];
    for (const finding of findings) finding.given = { decision: finding.decision, expected: finding.expected };
  }

  sharing(finding) {
    return this.byCause.get(finding.cause);
  }

  // Why this cannot be decided; nothing if it can.
  refusal(finding, decision, expected) {
    if (!allows(finding, decision)) return `This finding does not take “${decision}”.`;
    const fault = decision === "replace" && replacementFault(finding, expected);
    if (fault || finding.position < 0) return fault || "";
    const others = [...this.byRow.get(finding.position), ...(this.carried.get(finding.record) ?? [])].filter((other) => other !== finding);
    const advice = (other) => (other.given ? "Clear that first." : "Clear that earlier decision in findings.csv, and audit again.");
    const changed = decision === "drop" && others.find((other) => changesCell(other.decision));
    if (changed) return `Row ${finding.row} cannot be dropped while its ${changed.column} is set to ${changed.decision}. ${advice(changed)}`;
    const dropped = changesCell(decision) && others.find((other) => other.decision === "drop");
    if (dropped) return `Row ${finding.row} is dropped, by its finding on ${dropped.column || "the whole row"}. ${advice(dropped)}`;
    return "";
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

  // The value that the user typed for this finding, if all of a group hold the same wrong value.
  sharedExpected(finding, group) {
    const isTyped = finding.expected !== finding.given.expected && finding.expected.trim();
    return isTyped && group.every((other) => other.value === finding.value) ? finding.expected : null;
  }

  // Other decisions stand, unless the user asks to overwrite them. Clearing takes those that are like this one's.
  // Nor is an estimate accepted unless the user asks.
  decideGroup(finding, all, decision, overwrite, withEstimates) {
    const typed = decision === "replace" ? this.sharedExpected(finding, all) : null;
    const isFree = decision
      ? (other) => !other.decision || (other.decision === decision && (typed ?? other.expected) === other.expected)
      : (other) => !other.decision || other.decision === finding.decision;
    const free = all.filter((other) => overwrite || isFree(other));
    const wasTyped = (other) => !overwrite && other.expected !== other.given.expected;
    const isLeft = (other) => decision === "replace" && typed === null && !withEstimates && isEstimate(other) && other.decision !== decision;
    const taken = free.filter((other) => !isLeft(other));
    const changes = taken.map((other) => ({
      finding: other, decision, expected: wasTyped(other) ? other.expected : typed ?? other.expected,
    }));
    const refusals = this.change(changes);
    return { done: taken.length - refusals.length, estimates: free.length - taken.length, standing: all.length - free.length, refusals };
  }

  // The findings that were put back.
  undo() {
    const step = this.history.pop() ?? [];
    for (const { finding, decision, expected } of step) Object.assign(finding, { decision, expected });
    return step.map(({ finding }) => finding);
  }
}
