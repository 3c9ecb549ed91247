// Render search results as DOM elements. Book text and queries are inserted only as text nodes, never as markup.
const SCAN_BASE_URL = "https://www.yiddishbookcenter.org/collections/yiddish-books/";
const RIGHT_TO_LEFT = /[\p{Script=Hebrew}\p{Script=Arabic}]/u;
const CLOSING_PUNCTUATION = /^(?:[,.:;?!)\]]|\.\.\.)$/;
let tagDescriptions = new Map();

export function setTagDescriptions(tags) {
  tagDescriptions = new Map(Object.entries(tags));
}

export function createElement(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children);
  return node;
}

function describeTag(tag) {
  const parts = tag.split("~").map((part) => tagDescriptions.get(part) ?? part);
  return parts.join("~") === tag ? tag : `${tag}: ${parts.join(" + ")}`;
}

function renderTokens(words, tags, isMarked = () => false) {
  const tagList = tags.split(" ");
  return (words ? words.split(" ") : []).flatMap((word, index) => [
    CLOSING_PUNCTUATION.test(word) ? "" : " ",
    createElement(isMarked(index) ? "mark" : "span", { title: describeTag(tagList[index]) }, word),
  ]);
}

export function renderScanLink({ doc_id, page }) {
  if (!/^nybc\d{6}$/.test(doc_id)) return "";
  const href = `${SCAN_BASE_URL}spb-${doc_id}?book-page=${page}&book-mode=1up`;
  return createElement("a", { href, target: "_blank", rel: "noreferrer", className: "scan" }, "scan");
}

export function renderConcordance(lines, onOpen) {
  const dir = lines.some((line) => RIGHT_TO_LEFT.test(line.before + line.hit + line.after)) ? "rtl" : "ltr";
  const rows = lines.map((line) => {
    const createTextCell = (name) => {
      const text = createElement("span", {}, ...renderTokens(line[name], line[`${name}_tags`]));
      return createElement("td", { className: name }, createElement("div", {}, text));
    };
    const tags = line.hit_tags.split(" ").flatMap((tag) => [createElement("abbr", { title: describeTag(tag), dir: "ltr" }, tag), " "]);
    const book = createElement("bdi", { title: [line.doc_id, line.author].filter(Boolean).join(", ") }, line.title ?? line.doc_id);
    const row = createElement(
      "tr",
      { tabIndex: 0 },
      createElement("td", { className: "book" }, createElement("div", {}, book)),
      createElement("td", { className: "metadata" }, line.year ?? ""),
      createElement("td", { className: "metadata", title: "page:line" }, `${line.page}:${line.line}`),
      ...["before", "hit", "after"].map(createTextCell),
      createElement("td", { className: "tags" }, createElement("div", {}, ...tags)),
      createElement("td", { className: "metadata" }, renderScanLink(line)),
    );
    row.addEventListener("click", (event) => event.target.closest("a") || getSelection().toString() || onOpen(line));
    row.addEventListener("keydown", (event) => event.key === "Enter" && event.target === row && onOpen(line));
    return row;
  });
  document.getElementById("rows").dir = dir;
  return [createElement("tbody", {}, ...rows)];
}

export function renderTable(rows) {
  const names = Object.keys(rows[0] ?? {});
  const createCell = (value) => createElement("td", {}, createElement("bdi", {}, typeof value === "number" ? value.toLocaleString("en") : value));
  return [
    createElement("thead", {}, createElement("tr", {}, ...names.map((name) => createElement("th", {}, name)))),
    createElement("tbody", {}, ...rows.map((row) => createElement("tr", {}, ...names.map((name) => createCell(row[name]))))),
  ];
}

export function renderPassage(sentences, line) {
  const words = sentences.map((sentence) => sentence.hit).join(" ");
  const tags = sentences.map((sentence) => sentence.hit_tags).join(" ");
  const precedingSentences = sentences.filter((sentence) => sentence.sentence_id < line.sentence_id);
  const start = precedingSentences.reduce((sum, sentence) => sum + sentence.length, line.position);
  return renderTokens(words, tags, (index) => index >= start && index < start + line.length);
}

export function renderYearChart(rows, getYearUrl) {
  const dated = rows.filter((row) => row.year !== null);
  const undated = rows.find((row) => row.year === null);
  const note = undated ? `Not shown: ${undated.hits.toLocaleString("en")} in books with no date.` : "";
  if (!dated.length) return [createElement("figcaption", {}, "None of these books has a date, so there is no chart by year.")];
  const [first, last] = [dated[0].year, dated.at(-1).year];
  const maxRate = Math.max(...dated.map((row) => row.per_million));
  const width = 85 / Math.max(last - first + 1, 20);
  const bars = dated.map((row) => {
    const title = `${row.year}: ${row.per_million} per million (${row.hits} in ${row.tokens.toLocaleString("en")} tokens)`;
    const bar = createElement("a", { title, href: getYearUrl(row.year) });
    const left = last > first ? ((row.year - first) / (last - first)) * (100 - width) : 50;
    Object.assign(bar.style, { left: `${left}%`, width: `${width}%`, height: `${(100 * row.per_million) / (maxRate || 1)}%` });
    return bar;
  });
  const scale = `Hits per million tokens by year, up to ${Math.round(maxRate).toLocaleString("en")}. ${note}`;
  return [
    createElement("div", { className: "bars" }, ...bars),
    createElement("figcaption", {}, ...[first, scale, last].map((text) => createElement("span", {}, text))),
  ];
}

export function renderVariants(rows) {
  const heads = [...new Set(rows.map((row) => row.word))].map((word) => createElement("bdi", {}, word));
  const variants = rows.map((row) => createElement("bdi", { title: `${row.kind}, ${row.frequency} in all` }, row.variant));
  const label = createElement("small", { dir: "ltr" }, rows.length ? "Widened to" : "No word of the query has variants");
  return [label, ...heads, ...variants];
}
