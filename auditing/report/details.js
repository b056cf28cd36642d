// What opens under a finding: its expected value to edit, the decisions on its cause, and its whole record.

const LONG_CELL = 60;

function detailsRow(finding, shown, decisions, data) {
  const parts = [expectedEditor(finding), causeControls(finding, shown, decisions), recordOf(finding, decisions, data)];
  return element("tr", { class: "details" }, element("td", { colspan: 5 }, ...parts));
}

function expectedEditor(finding) {
  if (!allows(finding, "replace")) return null;
  const input = element("input", { type: "text", id: "expected", list: "classes", autocomplete: "off", spellcheck: false });
  input.value = finding.expected;
  const label = element("label", {}, "Expected ", input);
  const offered = element("datalist", { id: "classes" }, ...finding.validity.classes.map((name) => new Option(name)));
  return element("div", { class: "controls" }, label, offered, button("replace-typed", "Replace with this"));
}

function replaceAllText(typed, leavesEstimates) {
  if (typed !== null) return `Replace all with ${typed}`;
  return leavesEstimates ? "Replace all that are exact" : "Replace all, each with its expected";
}

// `shown` are the findings of its cause that pass the filters.
function causeControls(finding, shown, decisions) {
  const sharing = decisions.sharing(finding).length, cause = [finding.column, finding.source].filter(Boolean).join(", ");
  if (sharing < 2) return finding.source && element("div", { class: "controls quiet" }, `No other finding shares this cause (${cause}).`);
  const hasEstimates = allows(finding, "replace") && decisions.sharing(finding).some(isEstimate);
  const choices = DECISIONS.filter((decision) => allows(finding, decision)).map((decision) => {
    const text = decision === "replace" ? replaceAllText(decisions.sharedExpected(finding, shown), hasEstimates) : `${capitalized(decision)} all`;
    return button("decide-cause", text, { "data-decision": decision });
  });
  const overwrite = element("label", {}, element("input", { type: "checkbox", id: "overwrite" }), " overwrite other decisions");
  const estimates = hasEstimates && element("label", {}, element("input", { type: "checkbox", id: "include-estimates" }), " replace with estimates too");
  const hidden = sharing - shown.length;
  const reach = hidden > 0 && element("label", {}, element("input", { type: "checkbox", id: "include-hidden" }), ` include the ${commas(hidden)} that the filters hide`);
  const summary = span("", element("b", {}, counted(shown.length, hidden ? "shown finding" : "finding")), ` of this cause${cause && ` (${cause})`}`);
  return element("div", { class: "controls" }, summary, button("show-cause", hidden ? `Show all ${commas(sharing)}` : "Show them"), ...choices, estimates, reach, overwrite);
}

function recordOf(finding, decisions, data) {
  if (finding.position < 0) return element("p", { class: "quiet" }, "This finding is about the whole column, so it has no record.");
  const record = data.records[finding.position], repeated = data.records[finding.repeats];
  if (!record) return element("p", { class: "quiet" }, `The whole record is left out, to keep this file small. See row ${finding.row} of the table.`);
  const flagged = new Set(decisions.byRow.get(finding.position).map((other) => other.columnPlace));
  const shown = (text) => text || element("i", { class: "blank" }, "blank");
  const cells = record.map((text, place) => {
    const own = element("dd", {}, flagged.has(place) ? element("mark", {}, shown(text)) : shown(text));
    const other = repeated && element("dd", { class: repeated[place] === text ? "other" : "other differs" }, shown(repeated[place]));
    return element("div", { class: text.length > LONG_CELL ? "long" : "" }, element("dt", {}, data.columns[place]), own, other);
  });
  const differing = repeated && record.filter((text, place) => text !== repeated[place]).length;
  const caption = repeated && element("p", { class: "quiet" },
    `Row ${finding.row}, and under it row ${data.repeatedRows[finding.repeats]}, which it repeats. `,
    differing ? `They differ in ${counted(differing, "cell")}.` : "They are the same in every cell.");
  const style = `--longest-name: ${Math.max(...data.columns.map((name) => name.length))}`;
  return element("div", {}, caption, element("dl", { class: "record", style }, ...cells));
}
