// The list of findings, a page at a time, and which of them the keyboard is on.

const PAGE_SIZE = 25, LONGEST_SHOWN = 200;

class FindingList {
  constructor(decisions, filters, data) {
    Object.assign(this, { decisions, filters, data, isOpen: false, rows: new Map() });
    this.refilter();
  }

  get current() {
    return this.shown[this.at];
  }

  get page() {
    return Math.floor(this.at / PAGE_SIZE);
  }

  get pages() {
    return Math.max(1, Math.ceil(this.shown.length / PAGE_SIZE));
  }

  get shownOfCause() {
    return this.shown.filter((finding) => finding.cause === this.current.cause);
  }

  // The findings after the current one are noted too, in case that no longer passes the filters.
  get place() {
    return { ids: this.shown.slice(this.at, this.at + PAGE_SIZE).map((finding) => finding.id), isOpen: this.isOpen };
  }

  set place({ ids, isOpen }) {
    this.refilter();
    const places = ids.map((id) => this.shown.findIndex((finding) => finding.id === id));
    this.moveTo(places.find((at) => at >= 0) ?? 0, isOpen && places[0] >= 0);
  }

  // Only when asked: a finding that vanished as it was decided would put another under the pointer.
  refilter(stayOn) {
    this.shown = this.filters.passing();
    this.at = Math.max(0, this.shown.indexOf(stayOn));
    this.isOpen &&= this.current === stayOn;
    this.draw();
  }

  moveTo(at, isOpen = this.isOpen) {
    this.at = Math.max(0, Math.min(at, this.shown.length - 1));
    this.isOpen = isOpen;
    this.draw();
  }

  turnTo(page) {
    this.moveTo(Math.min(page, this.pages - 1) * PAGE_SIZE, false);
  }

  focus() {
    const row = this.rows.get(this.current);
    row?.focus({ preventScroll: true });
    row?.scrollIntoView({ block: "nearest" });
  }

  // The finding of the row, or of the details, that holds this element.
  findingAt(target) {
    const row = target.closest("tr");
    return row?.matches(".details") ? this.current : [...this.rows].find(([, own]) => own === row)?.[0];
  }

  draw(start = this.page * PAGE_SIZE, most = PAGE_SIZE) {
    const some = this.shown.slice(start, start + most), filters = this.filters.describe();
    this.rows = new Map(some.map((finding) => [finding, this.rowOf(finding)]));
    this.isDrawing = true; // Removing an input that was typed in makes it report a change.
    byId("list").replaceChildren(...this.rows.values());
    this.isDrawing = false;
    if (this.isOpen) this.rows.get(this.current)?.after(detailsRow(this.current, this.shownOfCause, this.decisions, this.data));
    if (!some.length) byId("list").append(element("tr", {}, element("td", { colspan: 5 }, "No finding passes these filters.")));
    const range = some.length ? `${commas(start + 1)}–${commas(start + some.length)} of ` : "";
    byId("shown").textContent = range + counted(this.shown.length, "finding") + (filters && ` (${filters})`);
    Object.assign(byId("page"), { max: this.pages, value: this.page + 1 });
    byId("pages").textContent = `of ${commas(this.pages)}`;
    byId("unfilter").hidden = !this.filters.areSet;
    setEnabled("previous", this.page > 0);
    setEnabled("next", this.page < this.pages - 1);
  }

  drawForPrint() {
    this.draw(0, Infinity);
  }

  // Tab stops only on the current finding, so that it does not take a hundred presses to leave the list.
  rowOf(finding) {
    const isCurrent = finding === this.current, isOpen = isCurrent && this.isOpen, tabindex = isCurrent ? 0 : -1;
    const opener = button("toggle", finding.position < 0 ? "all" : finding.row, { class: "opener", tabindex: -1, "aria-expanded": isOpen });
    const choices = DECISIONS.filter((decision) => allows(finding, decision)).map((decision) =>
      button("decide", capitalized(decision), { tabindex, "data-decision": decision, "aria-pressed": finding.decision === decision }));
    const standing = element("div", { class: "standing" },
      span("pending", awaitsDownload(finding) ? "not downloaded" : ""), finding.decision !== "" && button("clear", "Clear", { tabindex }));
    return element("tr", { class: isOpen ? "finding open" : "finding", tabindex },
      element("th", { class: "row", scope: "row" }, opener, " ", span("names", finding.names)),
      element("td", { class: "what" }, ...this.whatOf(finding)),
      element("td", { class: "why" }, finding.reason, " ", span("beside", finding.beside), " ", span("beside", finding.repeated)),
      element("td", { class: "probability" }, finding.percent),
      element("td", { class: "decision" }, element("div", { class: "choices" }, ...choices), standing, span("printed", finding.decision)));
  }

  whatOf(finding) {
    const { kind, column, value, expected } = finding, name = this.data.kindNames[kind];
    const exactness = isEstimate(finding) ? "estimate" : expected === finding.given.expected ? "exact" : "yours";
    if (kind === "row" || kind === "duplicate") return [element("mark", {}, name)];
    const short = expected.length > LONGEST_SHOWN ? `${expected.slice(0, LONGEST_SHOWN)}...` : expected;
    return [
      span("column", kind === "cell" ? column : `${column} (${name})`), " ",
      value && element("mark", {}, value), " ", ...(short ? [span(`expected ${exactness}`, `→ ${short}`), " ", span("exactness", exactness)] : []),
    ];
  }
}
