// Turns clicks and keys into decisions, and says what came of each.

const DECISION_KEYS = { k: "keep", b: "blank", r: "replace", d: "drop", c: "" };

const data = JSON.parse(byId("review-data").content.textContent);
const findings = data.findings.map((values) => Object.fromEntries(data.fields.map((name, at) => [name, values[at]])));
for (const finding of findings) finding.validity = data.validity[finding.columnPlace] ?? { forms: [], dates: {}, classes: [], spellings: {} };
const decisions = new Decisions(findings, data.carried), store = new Store(data, findings);
if (store.restore(decisions)) store.save();
const filters = new Filters(findings, data.kindNames), list = new FindingList(decisions, filters, data);

function say(text, isRefusal = false) {
  Object.assign(byId("message"), { textContent: text, className: isRefusal ? "refused" : "" });
}

function showProgress() {
  const groups = grouped(findings, (finding) => finding.decision);
  const parts = DECISIONS.filter((one) => groups.has(one)).map((one) => `${commas(groups.get(one).length)} ${one}`);
  const decided = `${commas(findings.length - (groups.get("")?.length ?? 0))} of ${commas(findings.length)} decided`;
  byId("tally").replaceChildren(element("b", {}, decided), parts.length ? `: ${parts.join(", ")}` : "");
  const pending = findings.filter(awaitsDownload).length, others = store.undownloadedOthers;
  byId("pending").textContent = pending ? `${commas(pending)} not yet downloaded` : "";
  Object.assign(byId("not-listed"), {
    hidden: !others,
    textContent: `This audit has no place for ${counted(others, "decision")} that you made earlier and did not download. The browser keeps that work, in case a later audit has.`,
  });
  byId("not-stored").hidden = store.works;
  setEnabled("undo", decisions.history.length > 0);
}

function save() {
  store.save();
  showProgress();
}

function edit() {
  if (!allows(list.current, "replace")) return say("This finding has no value to edit.", true);
  list.moveTo(list.at, true);
  byId("expected").focus();
  byId("expected").select();
}

// Whether the decision was taken.
function decide(decision, expected = list.current.expected) {
  const finding = list.current, [refusal] = decisions.change([{ finding, decision, expected }]);
  if (refusal) {
    say(refusal, true);
    if (decision === "replace" && allows(finding, decision) && replacementFault(finding, expected)) {
      edit();
      byId("expected").value = expected;
    }
    return false;
  }
  const place = [finding.position >= 0 && `Row ${finding.row}`, finding.column].filter(Boolean).join(", ");
  say(`${place}: ${decision || "undecided"}${decision === "replace" ? ` with ${expected}` : ""}.`);
  save();
  list.draw();
  list.focus();
  return true;
}

function causeInReach() {
  return byId("include-hidden")?.checked ? decisions.sharing(list.current) : list.shownOfCause;
}

function decideCause(decision) {
  const finding = list.current, overwrite = Boolean(byId("overwrite")?.checked);
  if (!allows(finding, decision)) return say(decisions.refusal(finding, decision), true);
  const group = causeInReach(), hidden = decisions.sharing(finding).length - group.length;
  const withEstimates = Boolean(byId("include-estimates")?.checked);
  const { done, estimates, standing, refusals } = decisions.decideGroup(finding, group, decision, overwrite, withEstimates);
  say([
    `${counted(done, "finding")} of this cause: ${decision || "undecided"}.`,
    estimates && `${counted(estimates, "estimate")} left alone. To accept estimates, tick their box and replace again.`,
    hidden && `${commas(hidden)} that the filters hide left alone.`,
    standing && `${commas(standing)} with another decision left alone.`,
    refusals.length && `${commas(refusals.length)} refused. ${refusals[0]}`,
  ].filter(Boolean).join(" "), refusals.length > 0);
  save();
  list.moveTo(list.at, list.isOpen || estimates > 0);
  list.focus();
}

function typedExpected() {
  const finding = list.current, typed = byId("expected")?.value ?? finding.expected;
  return typed === finding.expected ? typed : asTyped(finding, typed);
}

// Typing alone decides nothing. The list is not drawn anew, which would swallow the click that ended the typing.
function keepTyped() {
  const finding = list.current, expected = typedExpected();
  const [refusal] = decisions.change([{ finding, decision: finding.decision, expected }]);
  if (refusal) return say(`${refusal} It is still ${finding.expected}.`, true);
  const row = list.rows.get(finding);
  row.querySelector(".what").replaceChildren(...present(list.whatOf(finding)));
  row.querySelector(".pending").textContent = awaitsDownload(finding) ? "not downloaded" : "";
  save();
}

function undo() {
  const restored = decisions.undo();
  if (!restored.length) return say("There is nothing to undo.");
  save();
  const at = restored.includes(list.current) ? -1 : list.shown.indexOf(restored[0]);
  list.moveTo(at < 0 ? list.at : at);
  say(`Undone, for ${counted(restored.length, "finding")}.`);
}

async function download() {
  const name = byId("download").dataset.name;
  try {
    await downloadDecisions(data, findings, name);
  } catch (error) {
    return say(`The download failed: ${error.message}`, true);
  }
  for (const finding of findings) finding.onDisk = stateOf(finding);
  save();
  list.draw();
  const command = byId("command")?.textContent ?? `inlier apply TABLE ${name} --out FILE`;
  say(`Downloading ${name}; the browser may add a number to that name. Next: ${command}`);
}

function onClick(event) {
  const finding = list.findingAt(event.target), { action, decision } = event.target.closest("button")?.dataset ?? {};
  if (!finding || (action && event.detail > 1)) return; // By a second click, another button may be under the pointer.
  if (action === "decide" || action === "clear") {
    const expected = finding === list.current && decision === "replace" ? typedExpected() : finding.expected;
    list.moveTo(list.shown.indexOf(finding), list.isOpen && finding === list.current);
    list.focus();
    decide(decision ?? "", expected);
  } else if (action === "replace-typed") {
    decide("replace", typedExpected());
  } else if (action === "decide-cause") {
    decideCause(decision);
  } else if (action === "show-cause") {
    filters.reset(finding.cause);
    list.refilter(finding);
    list.focus();
  } else if (event.target.closest(".finding") && (action || getSelection().isCollapsed)) { // Not while text is selected.
    list.moveTo(list.shown.indexOf(finding), !(list.isOpen && finding === list.current));
    list.focus();
  }
}

// The action of a key in the list, if it has one. Enter and Space are left to the buttons.
function actionOf({ key, target, repeat, shiftKey, ctrlKey, metaKey, altKey }) {
  const letter = key.toLowerCase(), andFocus = (action) => () => (action(), list.focus());
  if (target.id === "expected") {
    if (key === "Escape") return () => ((target.value = list.current.expected), list.focus());
    return key === "Enter" && (() => decide("replace", typedExpected()));
  }
  if (ctrlKey || metaKey || altKey) return letter === "z" && !altKey && !shiftKey && andFocus(undo);
  if (Object.hasOwn(DECISION_KEYS, letter)) {
    const decision = DECISION_KEYS[letter], moveOn = andFocus(() => list.moveTo(list.at + 1));
    if (repeat) return null; // A key that is held would decide findings that nobody has read.
    return shiftKey ? () => decideCause(decision) : () => decide(decision) && decision && moveOn();
  }
  if (letter === "e") return edit;
  const toggle = target.matches(".finding") && (() => list.moveTo(list.at, !list.isOpen));
  const move = {
    arrowdown: () => list.moveTo(list.at + 1),
    arrowup: () => list.moveTo(list.at - 1),
    arrowright: () => list.turnTo(list.page + 1),
    arrowleft: () => list.turnTo(list.page - 1),
    home: () => list.moveTo(0),
    end: () => list.moveTo(Infinity),
    escape: () => list.moveTo(list.at, false),
    enter: toggle,
    " ": toggle,
    u: undo,
  }[letter];
  return move && andFocus(move);
}

function onKey(event) {
  const action = list.current && !event.isComposing && actionOf(event);
  if (!action) return;
  event.preventDefault();
  // Selecting text in another row moves the focus there, and the key is meant for that row.
  const finding = list.findingAt(event.target);
  if (finding && finding !== list.current) list.moveTo(list.shown.indexOf(finding), false);
  action();
}

function onTyping({ target }) {
  const all = ["expected", "include-hidden", "include-estimates"].includes(target.id) && document.querySelector('[data-action="decide-cause"][data-decision="replace"]');
  if (!all) return;
  const typed = decisions.sharedExpected({ ...list.current, expected: typedExpected() }, causeInReach());
  all.textContent = replaceAllText(typed, byId("include-estimates")?.checked === false);
}

function turnTo(page) {
  list.turnTo(page);
  list.rows.get(list.current)?.scrollIntoView({ block: "nearest" });
}

byId("list").addEventListener("click", onClick);
byId("list").addEventListener("keydown", onKey);
byId("list").addEventListener("input", onTyping);
byId("list").addEventListener("change", ({ target }) => target.id === "expected" && !list.isDrawing && keepTyped());
byId("search").addEventListener("input", () => list.refilter());
// The search reports a change as it loses the focus, and drawing then would swallow the click on a finding.
byId("filters").addEventListener("change", ({ target }) => target.id !== "search" && list.refilter());
byId("unfilter").addEventListener("click", () => (filters.reset(), list.refilter(list.current), list.focus()));
byId("previous").addEventListener("click", () => turnTo(list.page - 1));
byId("next").addEventListener("click", () => turnTo(list.page + 1));
byId("page").addEventListener("change", ({ target }) => list.turnTo(Math.round(target.value) - 1));
byId("undo").addEventListener("click", undo);
byId("download").addEventListener("click", download);
addEventListener("beforeprint", () => list.drawForPrint());
addEventListener("afterprint", () => list.draw());
addEventListener("beforeunload", (event) => !store.works && findings.some(awaitsDownload) && event.preventDefault());
addEventListener("pagehide", () => {
  if (list.current && typedExpected() !== list.current.expected) keepTyped();
  store.view = { filters: filters.state, place: list.place, scrollY };
});
store.whenChangedElsewhere(() => {
  store.restore(decisions);
  list.draw();
  showProgress();
  say("The decisions were changed in another tab.");
});

showProgress();
for (const part of document.querySelectorAll("[data-with-script]")) part.hidden = false;
for (const part of document.querySelectorAll("[data-without-script]")) part.hidden = true;
document.body.classList.add("scripted");
if (store.view) {
  const view = store.view;
  filters.state = view.filters;
  list.place = view.place;
  list.rows.get(list.current)?.focus({ preventScroll: true });
  scrollTo(0, view.scrollY);
}
