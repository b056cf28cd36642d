// The download: the lines of findings.csv, with `decision` and `expected` filled in.

const ESCAPES = { "\t": "\\t", "\n": "\\n", "\r": "\\r" };

// As `inlier.printable.inert`, for what the user typed. Every other cell has been through that.
function inert(typed) {
  const text = typed.replace(/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0), [prefix, digits] = code < 256 ? ["\\x", 2] : ["\\u", 4];
    return ESCAPES[character] ?? prefix + code.toString(16).padStart(digits, "0");
  });
  return /^[=+\-@]/.test(text) && !/^-\d+(\.\d*)?(e[-+]?\d+)?$/.test(text) ? `'${text}` : text;
}

// Semicolons too, at which a spreadsheet may split a cell and so find a formula in it.
const csvCell = (text) => (/[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

async function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function downloadDecisions(data, findings, name) {
  const lines = data.otherLines ? await unpacked(data.otherLines) : [];
  const decisionAt = data.header.indexOf("decision"), expectedAt = data.header.indexOf("expected");
  for (const finding of findings) {
    const cells = (lines[finding.line] = [...finding.cells]);
    cells[decisionAt] = finding.decision;
    if (finding.expected !== finding.given.expected) cells[expectedAt] = inert(finding.expected);
  }
  const text = [data.header, ...lines].map((cells) => cells.map(csvCell).join(",") + "\r\n").join("");
  // Without the byte order mark, Excel reads UTF-8 as the local code page.
  const address = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv;charset=utf-8" }));
  Object.assign(document.createElement("a"), { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
