// Keeps the decisions across a reload and a new audit. All local files may share one storage, so each table has its key.

const STORAGE_PREFIX = "inlier-table-";

// Where storage is forbidden or full, even naming it can throw.
function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

const stateOf = ({ decision, expected }) => ({ decision, expected });
const isState = (state) => typeof state?.decision === "string" && typeof state.expected === "string";
// Only a replacement depends on the expected value, which another audit may estimate anew.
const sameDecision = (one, other) => one.decision === other.decision && (one.decision !== "replace" || one.expected === other.expected);
// `onDisk` is what the last download, or else the audit's own file, says of a finding.
const awaitsDownload = (finding) => !sameDecision(finding, finding.onDisk);
const placeOf = ({ position, kind, column, source, value }) => JSON.stringify([position, kind, column, ...(kind === "column" ? [source, value] : [])]);

class Store {
  constructor({ table, carried }, findings) {
    Object.assign(this, { table, carried, findings, key: STORAGE_PREFIX + table.id });
    this.works = Boolean(attempt(() => (localStorage.setItem("inlier-probe", "1"), localStorage.removeItem("inlier-probe"), true)));
  }

  read(key) {
    const stored = attempt(() => JSON.parse(localStorage.getItem(key)));
    return stored?.edits && Array.isArray(stored.sketch) ? stored : null;
  }

  // The latest work on this table, whichever columns were ignored. Failing that, on a version of it: a file of its name
  // with most of the same rows.
  storedEdits() {
    const { name, sketch, columns } = this.table;
    const keys = (attempt(() => Object.keys(localStorage)) ?? []).filter((key) => key.startsWith(STORAGE_PREFIX));
    const named = keys.map((key) => this.read(key)).filter((other) => other?.name === name).sort((one, other) => other.savedAt - one.savedAt);
    const same = named.find((other) => {
      const shared = Object.keys(columns).filter((column) => other.columns?.[column]);
      return shared.length && shared.every((column) => other.columns[column] === columns[column]);
    });
    if (same) {
      // A finding's id leaves out the ignored columns, but its place is the same.
      const ids = new Map(this.findings.map((finding) => [placeOf(finding), finding.id]));
      return Object.entries(same.edits).map(([id, edit]) => [ids.get(edit?.place) ?? id, edit]);
    }
    const version = named.find((other) => 2 * sketch.filter((hash, at) => hash === other.sketch[at]).length > sketch.length);
    return Object.entries(version?.edits ?? {}).map(([id, edit]) => [id, { ...edit, place: null }]);
  }

  // The stored decisions that this page cannot show stay in `others`, for an audit that raises their findings again.
  // It returns whether the storage is out of date.
  restore(decisions) {
    const edits = this.storedEdits().filter(([, edit]) => [edit, edit?.given, edit?.onDisk].every(isState));
    this.others = Object.fromEntries(edits);
    // Once a file has taken a downloaded decision over, or overruled it, that file has the last word.
    const inFile = [...this.carried, ...this.findings.map(({ id, given }) => ({ id, ...given }))];
    const settled = inFile.filter(({ id, ...state }) => this.others[id] && !awaitsDownload(this.others[id]) && !sameDecision(this.others[id].given, state));
    for (const { id } of settled) delete this.others[id];
    const restored = new Map();
    for (const finding of this.findings) {
      Object.assign(finding, finding.given, { onDisk: finding.given, isEdited: false });
      const edit = this.others[finding.id];
      // As for `apply`, only a key shows that a row which has moved is the same record.
      if (!edit || (edit.row !== finding.row && !this.table.hasKey)) continue;
      const isOwn = edit.decision === "replace" || edit.expected !== edit.given.expected;
      Object.assign(finding, { decision: edit.decision, expected: isOwn ? edit.expected : finding.expected });
      restored.set(finding, sameDecision(edit.given, finding.given) ? edit.onDisk : finding.given);
    }
    for (const [finding, onDisk] of restored) {
      if (decisions.refusal(finding, finding.decision, finding.expected)) {
        Object.assign(finding, finding.given);
        continue;
      }
      Object.assign(finding, { onDisk, isEdited: true });
      delete this.others[finding.id];
    }
    decisions.history = [];
    return settled.length > 0;
  }

  get undownloadedOthers() {
    return Object.values(this.others).filter(awaitsDownload).length;
  }

  save() {
    const edits = {};
    for (const finding of this.findings) {
      finding.isEdited ||= finding.decision !== finding.given.decision || finding.expected !== finding.given.expected;
      if (!finding.isEdited) continue;
      edits[finding.id] = { ...stateOf(finding), row: finding.row, place: placeOf(finding), given: finding.given, onDisk: finding.onDisk };
      delete this.others[finding.id];
    }
    const { name, sketch, columns } = this.table, stored = { name, sketch, columns, savedAt: Date.now(), edits: { ...this.others, ...edits } };
    this.works = Boolean(attempt(() => (localStorage.setItem(this.key, JSON.stringify(stored)), true)));
  }

  // Two tabs of one table would otherwise overwrite each other's work.
  whenChangedElsewhere(action) {
    addEventListener("storage", (event) => event.key === this.key && action());
  }

  // The filters and the place belong to one tab.
  get viewKey() {
    return `${this.key}-${location.pathname}`;
  }

  get view() {
    return attempt(() => JSON.parse(sessionStorage.getItem(this.viewKey)));
  }

  set view(view) {
    attempt(() => sessionStorage.setItem(this.viewKey, JSON.stringify(view)));
  }
}
