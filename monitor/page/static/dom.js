// Views build fresh elements, and `patch` carries the differences over, so focus and a drag survive a refresh.

/** An element. Strings become text nodes, never markup. `h("p.note", {title: "…"}, "text", [children])` */
export function h(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const given = contents[0]?.constructor === Object ? contents.shift() : {};
  if (classes.length) element.className = classes.join(" ");
  element.properties = {};
  for (const [name, value] of Object.entries(given)) {
    if (isProperty(name)) element.properties[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...contents.flat(Infinity).filter((child) => child != null && child !== false));
  setProperties(element, element.properties);
  return element;
}

/** Make an element's children like these. */
export function patch(parent, children) {
  children.forEach((fresh, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(fresh);
    else if (old.nodeName !== fresh.nodeName || Boolean(old.figure) !== Boolean(fresh.figure)) old.replaceWith(fresh);
    else if (old.nodeType === Node.ELEMENT_NODE) patchElement(old, fresh);
    else if (old.data !== fresh.data) old.data = fresh.data;
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function patchElement(old, fresh) {
  const kept = (name) => name === "style" || (name === "class" && fresh.figure);
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !kept(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !kept(name)) old.setAttribute(name, value);
  }
  if (!fresh.figure) patch(old, [...fresh.childNodes]); // a chart's insides belong to the plotting library
  const dropped = Object.keys(old.properties).map((name) => [name, null]);
  setProperties(old, { ...Object.fromEntries(dropped), ...fresh.properties });
  old.properties = fresh.properties;
}

function isProperty(name) {
  return name.startsWith("on") || ["value", "style", "figure"].includes(name);
}

function setProperties(element, { value, ...others }) {
  Object.assign(element, others);
  const beingTyped = ["number", "text"].includes(element.type) && element === document.activeElement;
  if (value != null && !beingTyped && element.value !== String(value)) element.value = value;
}
