// Builds elements. A string only ever becomes a text node, so a user's text is never read as markup.

const byId = (id) => document.getElementById(id);
const capitalized = (word) => word[0].toUpperCase() + word.slice(1);
const present = (children) => children.filter((child) => typeof child === "string" || child instanceof Node);

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...present(children));
  return made;
}

const span = (name, ...children) => element("span", { class: name }, ...children);
const button = (action, text, attributes) => element("button", { type: "button", "data-action": action, ...attributes }, text);

// A button that is truly disabled would lose the keyboard's focus.
const setEnabled = (id, isEnabled) => byId(id).setAttribute("aria-disabled", !isEnabled);
