// Turns clicks and keys into decisions, and says what came of each.

const DECISION_KEYS = { k: "keep", b: "blank", r: "replace", d: "drop", c: "" };

const data = JSON.parse(byId("review-data").content.textContent);
const findings = data.findings.map((values) => Object.fromEntries(data.fields.map((name, at) => [name, values[at]])));
const decisions = new Decisions(findings), store = new Store(data.id);
decisions.restore(store.load());
const filters = new Filters(findings, data.kindNames), list = new FindingList(decisions, filters, data);
let isDownloaded = true;

function say(text, isRefusal = false) {
  Object.assign(byId("message"), { textContent: text, className: isRefusal ? "refused" : "" });
}

function showProgress() {
  const groups = grouped(findings, (finding) => finding.decision);
  const parts = DECISIONS.filter((one) => groups.has(one)).map((one) => `${commas(groups.get(one).length)} ${one}`);
  const decided = `${commas(findings.length - (groups.get("")?.length ?? 0))} of ${commas(findings.length)} decided`;
  byId("tally").replaceChildren(element("b", {}, decided), parts.length ? `: ${parts.join(", ")}` : "");
  byId("not-stored").hidden = store.works;
  setEnabled("undo", decisions.history.length > 0);
}

function save() {
  store.save(decisions.edits());
  isDownloaded = false;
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
    if (decision === "replace" && allows(finding, decision) && decisions.lacksExpected(finding, expected)) {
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

function decideCause(decision) {
  const finding = list.current, overwrite = Boolean(byId("overwrite")?.checked);
  if (!allows(finding, decision)) return say(decisions.refusal(finding, decision), true);
  const { done, standing, refusals } = decisions.decideCause(finding, decision, overwrite);
  const shown = new Set(list.shown), hidden = decisions.sharing(finding).filter((other) => !shown.has(other)).length;
  say([
    `${counted(done, "finding")} of this cause: ${decision || "undecided"}.`,
    hidden && `The cause has ${commas(hidden)} that the filters hide.`,
    standing && `${commas(standing)} with another decision left alone.`,
    refusals.length && `${commas(refusals.length)} refused. ${refusals[0]}`,
  ].filter(Boolean).join(" "), refusals.length > 0);
  save();
  list.draw();
  list.focus();
}

const typedExpected = () => asTyped(list.current, byId("expected").value);

// Typing alone decides nothing. The list is not drawn anew, which would swallow the click that ended the typing.
function keepTyped() {
  const finding = list.current, expected = typedExpected();
  const [refusal] = decisions.change([{ finding, decision: finding.decision, expected }]);
  if (refusal) {
    byId("expected").value = finding.expected;
    return say(`${refusal} It is still ${finding.expected}.`, true);
  }
  list.rows.get(finding).querySelector(".what").replaceChildren(...present(list.whatOf(finding)));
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
  isDownloaded = true;
  say(`Downloading ${name}. Next: ${byId("command")?.textContent ?? `inlier apply TABLE ${name} --out FILE`}`);
}

function onClick(event) {
  const finding = list.findingAt(event.target), { action, decision } = event.target.closest("button")?.dataset ?? {};
  if (!finding) return;
  if (action === "decide") {
    list.moveTo(list.shown.indexOf(finding), list.isOpen && finding === list.current);
    list.focus();
    decide(finding.decision === decision ? "" : decision);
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
  const all = target.id === "expected" && document.querySelector('[data-action="decide-cause"][data-decision="replace"]');
  if (all) all.textContent = replaceAllText(decisions.sharedExpected({ ...list.current, expected: typedExpected() }));
}

function turnTo(page) {
  list.turnTo(page);
  list.rows.get(list.current)?.scrollIntoView({ block: "nearest" });
}

byId("list").addEventListener("click", onClick);
byId("list").addEventListener("keydown", onKey);
byId("list").addEventListener("input", onTyping);
byId("list").addEventListener("change", ({ target }) => target.id === "expected" && !list.isDrawing && keepTyped());
byId("filters").addEventListener("change", () => list.refilter());
byId("unfilter").addEventListener("click", () => (filters.reset(), list.refilter(list.current), list.focus()));
byId("previous").addEventListener("click", () => turnTo(list.page - 1));
byId("next").addEventListener("click", () => turnTo(list.page + 1));
byId("page").addEventListener("change", ({ target }) => list.turnTo(Math.round(target.value) - 1));
byId("undo").addEventListener("click", undo);
byId("download").addEventListener("click", download);
addEventListener("beforeprint", () => list.drawForPrint());
addEventListener("afterprint", () => list.draw());
addEventListener("beforeunload", (event) => !store.works && !isDownloaded && event.preventDefault());
store.whenChangedElsewhere(() => {
  decisions.restore(store.load());
  list.draw();
  showProgress();
  say("The decisions were changed in another tab.");
});

showProgress();
for (const part of document.querySelectorAll("[data-with-script]")) part.hidden = false;
for (const part of document.querySelectorAll("[data-without-script]")) part.hidden = true;
document.body.classList.add("scripted");
