// Which findings are shown, and in what order.

class Filters {
  constructor(findings, kindNames) {
    this.findings = findings;
    this.cause = null;
    this.menus = ["column", "kind", "probability", "decision"].map((name) => byId(`by-${name}`));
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
    return this.cause !== null || this.menus.some((menu) => menu.value);
  }

  reset(cause = null) {
    this.cause = cause;
    for (const menu of this.menus) menu.value = "";
  }

  describe() {
    const chosen = this.menus.filter((menu) => menu.value).map((menu) => menu.selectedOptions[0].text);
    return [...(this.cause === null ? [] : ["one cause"]), ...chosen].join("; ");
  }

  passing() {
    const [column, kind, probability, decision] = this.menus.map((menu) => menu.value);
    const passing = this.findings.filter((finding) =>
      (!column || finding.column === column) &&
      (!kind || finding.kind === kind) &&
      finding.probability >= Number(probability) &&
      (!decision || decision === finding.decision || decision === (finding.decision ? "decided" : "undecided")) &&
      (this.cause === null || finding.cause === this.cause));
    const field = { turns: "turn", row: "position" }[byId("order").value];
    return field ? passing.sort((one, other) => one[field] - other[field]) : passing;
  }
}
