// Describes a page as plain objects, and changes only what differs. A node that stays keeps its focus,
// selection and scroll position. Text only ever becomes a text node: nothing here parses HTML.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap();

/** `h("a.button.primary", {href}, "text")`. The attributes may be left out, and `key` names a sibling. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const given = rest[0]?.constructor === Object && !rest[0].tag ? rest.shift() : {};
  const props = { ...given, class: [...classes, given.class].filter(Boolean).join(" ") || null };
  const children = rest.flat(Infinity).filter((child) => child || child === 0);
  const key = `${selector}#${given.key ?? ""}`;
  return { tag, key, props, children: children.map((child) => (child.tag ? child : String(child))) };
}

export function patch(parent, children) {
  const spare = new Map();
  for (const node of parent.childNodes) {
    const key = described.get(node)?.key;
    if (!spare.has(key)) spare.set(key, []);
    spare.get(key).push(node);
  }
  const nodes = children.map((child) => spare.get(child.key)?.shift() ?? create(child, parent));
  // Removed first, so that no node that stays has to move.
  for (const node of [...spare.values()].flat()) node.remove();
  let place = parent.firstChild;
  nodes.forEach((node, index) => {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
    update(node, children[index]);
  });
}

function create(child, parent) {
  if (!child.tag) return document.createTextNode(child);
  const drawn = child.tag === "svg" || parent.namespaceURI === SVG;
  return drawn ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

function update(node, child) {
  if (!child.tag) {
    // To add to a text keeps a selection in it. To replace it does not.
    if (!child.startsWith(node.data)) node.data = child;
    else if (child !== node.data) node.appendData(child.slice(node.length));
    return;
  }
  if (described.get(node)?.child === child) return; // a view may keep the description of what never changes
  const fresh = !described.has(node);
  const before = described.get(node)?.props ?? {};
  const { key, value, checked, vars, follow, mounted, ...attributes } = child.props;
  const following = follow && (fresh || isAtEnd(node));
  described.set(node, { key: child.key, props: attributes, child });
  for (const name of Object.keys({ ...before, ...attributes })) {
    if (before[name] !== attributes[name]) set(node, name, attributes[name]);
  }
  for (const [name, size] of Object.entries(vars ?? {})) node.style.setProperty(`--${name}`, size);
  patch(node, child.children);
  if (value !== undefined && (node.value !== value || child.tag === "option")) node.value = value;
  if (checked !== undefined) node.checked = checked;
  if (following) node.scrollTop = node.scrollHeight;
  if (fresh) mounted?.(node);
}

/** A list follows its end only while the reader is there, and has selected nothing in it. */
function isAtEnd(node) {
  const selection = getSelection();
  const reading = !selection.isCollapsed && node.contains(selection.anchorNode);
  return !reading && node.scrollHeight - node.scrollTop - node.clientHeight < 8;
}

function set(node, name, value) {
  if (name.startsWith("on")) node[name] = value;
  else if (value == null || value === false) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}
