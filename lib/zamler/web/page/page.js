// The URL holds the whole state of the page, so every search can be linked to and the browser's history works.
import {
  createElement, renderConcordance, renderPassage, renderScanLink, renderTable, renderVariants, renderYearChart, setTagDescriptions,
} from "./views.js";

const VIEWS = { concordance: "Concordance", frequencies: "Frequencies", collocates: "Collocations" };
const EXPORTS = { csv: "CSV", json: "JSON", conllu: "CoNLL-U" };
const FILTER_PARAMETERS = ["query", "strategy", "book", "author", "since", "until", "variants", "duplicates"];

const getElement = (id) => document.getElementById(id);
const form = getElement("search");
const fields = [...form.elements].filter((field) => field.name);
const tagsLoaded = fetchJson("tags", {}).then(setTagDescriptions);
let abortController = new AbortController();

async function fetchJson(endpoint, parameters, signal) {
  const response = await fetch(`api/${endpoint}?${new URLSearchParams(parameters)}`, { signal });
  const result = await response.json();
  if (!response.ok) throw Object.assign(new Error(result.error), result);
  return result;
}

// Return the current query string with `changes` applied. An empty value removes its parameter.
function buildUrl(changes) {
  const parameters = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) parameters.set(name, value);
    else parameters.delete(name);
  }
  return `?${parameters}`;
}

function navigateTo(url) {
  history.pushState(null, "", url);
  showCurrentSearch();
}

function toSentence(message) {
  return `${message[0].toUpperCase()}${message.slice(1)}.`;
}

function showError(error) {
  const parts = [toSentence(error.message)];
  if (error.query) {
    const characters = [...error.query];
    const [before, after] = [characters.slice(0, error.position), characters.slice(error.position + 1)];
    parts.push(createElement("code", {}, before.join(""), createElement("mark", {}, characters[error.position] ?? " "), after.join("")));
  }
  getElement("error").replaceChildren(...parts);
  getElement("error").hidden = false;
}

async function openPassage(line) {
  const dialog = getElement("passage");
  const sentences = await fetchJson("passage", { doc_id: line.doc_id, sentence_id: line.sentence_id });
  const details = [line.title ?? line.doc_id, line.author, line.year, `page ${line.page}, line ${line.line}`];
  dialog.querySelector("h2").replaceChildren(...details.filter(Boolean).map((detail) => createElement("bdi", {}, detail)), renderScanLink(line));
  dialog.querySelector("p").replaceChildren(...renderPassage(sentences, line));
  dialog.showModal();
}

function showResult(result, parameters) {
  const view = parameters.get("view") ?? "concordance";
  const page = Number(parameters.get("page") ?? 1);
  const createLink = (text, href, properties) => createElement("a", { href, ...properties }, text);
  const hits = `${result.hits.toLocaleString("en")} ${result.hits === 1 ? "hit" : "hits"}`;
  getElement("count").replaceChildren(hits, createElement("small", {}, ` (${parameters.get("strategy") ?? "standard"})`));
  getElement("notices").replaceChildren(...result.notices.map((notice) => createElement("li", {}, toSentence(notice))));
  getElement("variants").hidden = !result.variants;
  getElement("variants").replaceChildren(...renderVariants(result.variants ?? []));
  getElement("views").replaceChildren(
    ...Object.entries(VIEWS).map(([name, text]) =>
      createLink(text, buildUrl({ view: name, page: null, by: null }), { ariaCurrent: name === view ? "page" : null }),
    ),
  );
  for (const control of document.querySelectorAll("[data-view]")) control.hidden = !control.dataset.view.includes(view);
  const formats = Object.entries(EXPORTS).filter(([format]) => format !== "conllu" || view === "concordance");
  getElement("exports").replaceChildren(...formats.map(([format, text]) => createLink(text, `export${buildUrl({ format, page: null })}`)));
  const onOpen = (line) => openPassage(line).catch(showError);
  getElement("rows").className = view;
  getElement("rows").replaceChildren(...(view === "concordance" ? renderConcordance(result.rows, onOpen) : renderTable(result.rows)));

  const lineCount = Math.min(result.hits, Number(parameters.get("sample") ?? Infinity));
  const hasMore = view === "concordance" ? page * result.page_size < lineCount : result.rows.length === result.page_size;
  getElement("pages").replaceChildren(
    page > 1 ? createLink("Previous", buildUrl({ page: page - 1 })) : "",
    page > 1 || hasMore ? createElement("span", {}, `Page ${page}`) : "",
    hasMore ? createLink("Next", buildUrl({ page: page + 1 })) : "",
  );
  getElement("results").hidden = false;
}

// Abort any request in progress, fill the form from the URL, and fetch and show that search.
async function showCurrentSearch() {
  abortController.abort();
  const { signal } = (abortController = new AbortController());
  const parameters = new URLSearchParams(location.search);
  const query = parameters.get("query");
  for (const field of fields) {
    if (field.type === "checkbox") field.checked = parameters.has(field.name);
    else field.value = parameters.get(field.name) ?? "";
  }
  document.title = query ? `${query} · zamler` : "zamler";
  getElement("help").hidden = Boolean(query);
  getElement("error").hidden = true;
  if (!query) getElement("results").hidden = true;
  if (!query) return;
  document.body.ariaBusy = "true";
  try {
    await tagsLoaded;
    showResult(await fetchJson("search", parameters, signal), parameters);
    getElement("chart").classList.add("stale");
    const filters = [...parameters].filter(([name]) => FILTER_PARAMETERS.includes(name));
    const years = await fetchJson("search", [...filters, ["view", "years"]], signal);
    getElement("chart").replaceChildren(...renderYearChart(years.rows, (year) => buildUrl({ since: year, until: year, page: null })));
    getElement("chart").classList.remove("stale");
  } catch (error) {
    if (signal.aborted) return;
    getElement("results").hidden = true;
    showError(error);
  }
  document.body.ariaBusy = "false";
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  navigateTo(buildUrl({ variants: null, duplicates: null, ...Object.fromEntries(new FormData(form)), page: null }));
});
getElement("results").addEventListener("change", () => form.requestSubmit());
document.addEventListener("click", (event) => {
  const href = event.target.closest("a")?.getAttribute("href");
  if (href?.startsWith("?") && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    navigateTo(href);
  }
});
getElement("passage").addEventListener("click", (event) => event.target === event.currentTarget && event.target.close());
for (const example of getElement("examples").querySelectorAll("a")) {
  example.href = `?${new URLSearchParams({ query: example.textContent })}`;
  example.dir = "auto";
}
addEventListener("popstate", showCurrentSearch);
showCurrentSearch();
