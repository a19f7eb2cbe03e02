// Pages describe their elements with `h`, and `patch` changes the document to match, so that
// focus, selection and scrolling outlive each refresh. A string only ever becomes a text node.

/**
 * @typedef {object} Described
 * @property {string} tag
 * @property {Record<string, unknown>} props Attributes; `on...` listeners; `value`, which is set
 *   as a property; `key`, which tells siblings apart; and `draw`, called with the element.
 * @property {(Described | string)[]} children
 */
/** @typedef {Described | string | false | null | undefined} Child */
/** @typedef {Child | Child[]} Content */

/** @type {WeakMap<Node, Described>} */
const descriptions = new WeakMap();
const svgTags = new Set(["svg", "path", "rect"]);

/** @param {Content[]} content */
const present = (content) =>
  content.flat().filter((child) => child !== false && child !== null && child !== undefined);

/**
 * @param {string} selector A tag and its classes, as in "p.note.warning".
 * @param {Record<string, unknown>} [props]
 * @param {...Content} content
 * @returns {Described}
 */
export function h(selector, props = {}, ...content) {
  const [tag, ...classes] = selector.split(".");
  const classList = [...classes, props.class].filter(Boolean).join(" ") || null;
  return { tag, props: { ...props, class: classList }, children: present(content) };
}

/** @param {Element} element @param {Described} wanted */
function update(element, wanted) {
  const before = descriptions.get(element)?.props ?? {};
  const { key, draw, value, ...props } = wanted.props;
  for (const name of Object.keys(before)) {
    if (!(name in wanted.props)) props[name] = null;
  }
  for (const [name, setting] of Object.entries(props)) {
    if (setting === before[name]) continue;
    if (name.startsWith("on")) Reflect.set(element, name, setting);
    else if (setting === false || setting === null || setting === undefined)
      element.removeAttribute(name);
    else element.setAttribute(name, setting === true ? "" : String(setting));
  }
  descriptions.set(element, wanted);
  if (typeof draw === "function") draw(element);
  else patch(element, wanted.children);
  if (value !== undefined && Reflect.get(element, "value") !== value)
    Reflect.set(element, "value", value);
}

/** @param {Described | string | undefined} child */
const identity = (child) =>
  typeof child === "object" ? `${child.tag} ${child.props.key ?? child.props.class}` : "#text";

/** @param {Described | string} child */
function create(child) {
  if (typeof child === "string") return document.createTextNode(child);
  return svgTags.has(child.tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", child.tag)
    : document.createElement(child.tag);
}

/** @param {Element} parent @param {...Content} content */
export function patch(parent, ...content) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const id = identity(descriptions.get(node));
    if (!spare.get(id)?.push(node)) spare.set(id, [node]);
  }
  const children = present(content);
  const nodes = children.map((child) => spare.get(identity(child))?.shift() ?? create(child));
  for (const node of [...spare.values()].flat()) node.remove();

  let next = parent.firstChild;
  nodes.forEach((node, index) => {
    // Moving an element takes its focus away, so the others move around it.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
    const child = children[index];
    if (typeof child !== "string") update(/** @type {Element} */ (node), child);
    else if (node.nodeValue !== child) node.nodeValue = child;
  });
}

/**
 * What has been typed or chosen in the control that raised an event.
 * @param {Event} event
 */
export const valueOf = (event) => /** @type {HTMLInputElement} */ (event.target).value;

/**
 * A form's listener, which keeps the browser from sending it.
 * @param {() => unknown} action
 */
export const submitting = (action) => (/** @type {Event} */ event) => {
  event.preventDefault();
  action();
};
