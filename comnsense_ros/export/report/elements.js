// Every node is made here. Strings become text nodes, so users' text is never read as markup.

const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(byId("map").namespaceURI, tag), attributes, children);

const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

// Neighbouring devices get far-apart hues.
const deviceColour = (index) => `hsl(${(212 + index * 137.5) % 360} 75% 38%)`;
