// Brings the match of a search into view.

const termsOf = (query) => query.match(/[\p{L}\p{N}]+/gu) ?? [];

/** The words in a row are the best match, and any one of them the next best. */
function patterns(query) {
  const terms = termsOf(query);
  return terms.length ? [terms.join("[^\\p{L}\\p{N}]*"), `(?<![\\p{L}\\p{N}])(?:${terms.join("|")})`].map((each) => new RegExp(each, "iu")) : [];
}

export const mentions = (text, query) => termsOf(query).every((term) => new RegExp(term, "iu").test(text));

/** The attributes for the element that holds the match. It happens once for each `query` and `place`. */
export function spotlight(query, place = "") {
  // After the frame, so that it comes last of all that scrolls a new page.
  return query ? { key: `${place} ${query}`, mounted: (node) => requestAnimationFrame(() => light(node, query)) } : {};
}

function light(element, query) {
  const found = patterns(query).map((pattern) => pattern.exec(element.textContent)).find(Boolean);
  if (!found) return;
  const range = new Range();
  range.setStart(...pointAt(element, found.index));
  range.setEnd(...pointAt(element, found.index + found[0].length));
  CSS.highlights?.set("found", new Highlight(range));
  range.endContainer.parentElement.scrollIntoView({ block: "center" });
  scrollBy(0, range.getBoundingClientRect().top - innerHeight / 2); // its element may be taller than the window
}

function pointAt(element, offset) {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (texts.nextNode() && offset > texts.currentNode.length) offset -= texts.currentNode.length;
  return [texts.currentNode, offset];
}
