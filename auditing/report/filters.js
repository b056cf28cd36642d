// Which findings are shown, and in what order.

// The words of a search must all be there. "row 12" asks for that row, and a number matches only as a whole.
function searchFor(query) {
  const row = /\b(?:table row|row|index) ([^\s,]+)/.exec(query.toLowerCase());
  const words = query.toLowerCase().replace(row?.[0] ?? "", "").replace(/\b(column|value|key) (?=\S)/g, "").split(/\s+/).map((word) => word.replace(/^['"(]+|['",:)]+$/g, "")).filter(Boolean);
  return (finding) => {
    if (row && finding.row.toLowerCase() !== row[1]) return false;
    if (!words.length) return true;
    const text = [finding.row, finding.names, finding.column, finding.value, finding.expected].join(" ").toLowerCase();
    return words.every((word) => (Number.isNaN(Number(word)) ? text : text.split(/[^\d.-]+|(?<=\w)-/)).includes(word));
  };
}

class Filters {
  constructor(findings, kindNames) {
    this.findings = findings;
    this.cause = null;
    this.menus = ["column", "kind", "probability", "decision"].map((name) => byId(`by-${name}`));
    this.search = byId("search");
    this.offer("column", (column) => column);
    this.offer("kind", (kind) => kindNames[kind]);
    for (const group of grouped(findings, (finding) => finding.cause).values()) {
      group.forEach((finding, turn) => (finding.turn = turn));
    }
  }

  offer(field, nameOf) {
    const groups = [...grouped(this.findings, (finding) => finding[field])].filter(([value]) => value);
    for (const [value, group] of groups.sort((one, other) => other[1].length - one[1].length)) {
      byId(`by-${field}`).append(new Option(`${nameOf(value)} (${commas(group.length)})`, value));
    }
  }

  get areSet() {
    return this.cause !== null || [this.search, ...this.menus].some((field) => field.value);
  }

  reset(cause = null) {
    this.cause = cause;
    for (const field of [this.search, ...this.menus]) field.value = "";
  }

  // A cause is known by one of its findings, since another audit numbers the causes anew.
  get state() {
    const values = [this.search, byId("order"), ...this.menus].map((field) => field.value);
    return { values, causeOf: this.findings.find((finding) => finding.cause === this.cause)?.id };
  }

  set state({ values, causeOf }) {
    this.cause = this.findings.find((finding) => finding.id === causeOf)?.cause ?? null;
    [this.search, byId("order"), ...this.menus].forEach((field, at) => {
      field.value = values[at];
      if (field.selectedIndex < 0) field.value = "";
    });
  }

  describe() {
    const chosen = this.menus.filter((menu) => menu.value).map((menu) => menu.selectedOptions[0].text);
    return [...(this.cause === null ? [] : ["one cause"]), ...chosen, ...(this.search.value ? [`“${this.search.value}”`] : [])].join("; ");
  }

  passing() {
    const [column, kind, probability, decision] = this.menus.map((menu) => menu.value);
    const isSought = searchFor(this.search.value);
    const hasDecision = (finding) =>
      ({ decided: finding.decision, undecided: !finding.decision, "not downloaded": awaitsDownload(finding) })[decision] ?? finding.decision === decision;
    const passing = this.findings.filter((finding) =>
      (!column || finding.column === column) &&
      (!kind || finding.kind === kind) &&
      finding.probability >= Number(probability) &&
      (!decision || hasDecision(finding)) &&
      isSought(finding) &&
      (this.cause === null || finding.cause === this.cause));
    const field = { turns: "turn", row: "position" }[byId("order").value];
    return field ? passing.sort((one, other) => one[field] - other[field]) : passing;
  }
}
