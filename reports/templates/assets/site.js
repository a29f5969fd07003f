// Sorting, filtering and the theme. Every page can be read without this file.
"use strict";

(() => {
  const root = document.documentElement;
  root.classList.add("js");

  // Browsers may refuse storage to a page that is opened from a file.
  const remembered = (action) => {
    try {
      return action(localStorage);
    } catch {
      return null;
    }
  };
  const theme = remembered((storage) => storage.getItem("harness-theme"));
  if (theme) root.dataset.theme = theme;

  function switchTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    remembered((storage) => storage.setItem("harness-theme", root.dataset.theme));
  }

  const alphabet = new Intl.Collator(undefined, { numeric: true });

  function sortBy(table, heading) {
    const column = heading.cellIndex;
    const body = table.tBodies[0];
    const numeric = [...body.rows].some((row) => row.cells[column]?.hasAttribute("data-sort"));
    const keyOf = (cell) => (numeric ? parseFloat(cell?.dataset.sort) : cell?.textContent.trim() ?? "");
    const first = heading.dataset.first || (numeric ? "descending" : "ascending");
    const order = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")] || first;
    const sign = order === "ascending" ? 1 : -1;
    const rows = [...body.rows].map((row) => ({ row, key: keyOf(row.cells[column]) }));
    rows.sort((one, other) => {
      if (!numeric) return sign * alphabet.compare(one.key, other.key);
      // A gap is not a low score: it goes last in either order.
      return Number.isNaN(one.key) - Number.isNaN(other.key) || sign * (one.key - other.key) || 0;
    });
    body.append(...rows.map(({ row }) => row));
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", order);
  }

  function makeSortable(table) {
    for (const heading of table.tHead.rows[0].cells) {
      const button = document.createElement("button");
      button.type = "button";
      button.className = "sort";
      const name = (heading.querySelector("a") || heading.firstChild || heading).textContent;
      button.setAttribute("aria-label", `Sort by ${name.trim()}`);
      const line = document.createElement("div");
      line.className = "heading";
      const words = document.createElement("span");
      words.append(...[...heading.childNodes].filter((node) => node.nodeName !== "SMALL"));
      line.append(words, button);
      heading.prepend(line);
      heading.addEventListener("click", (event) => event.target.closest("a") || sortBy(table, heading));
    }
  }

  // Words apart by commas are alternatives: "gpt, pythia" keeps both.
  function matches(text, query) {
    const wanted = query.toLowerCase().split(",").map((part) => part.trim()).filter(Boolean);
    return !wanted.length || wanted.some((part) => text.toLowerCase().includes(part));
  }

  function filter(section) {
    const table = section.querySelector("table");
    const query = (kind) => section.querySelector(`[data-filter="${kind}"]`)?.value ?? "";
    const rows = [...table.tBodies[0].rows];
    for (const row of rows) row.hidden = !matches(row.dataset.name ?? row.textContent, query("rows"));
    const columns = [...table.tHead.rows[0].cells].filter((heading) => "name" in heading.dataset);
    for (const heading of columns) {
      const hidden = !matches(heading.dataset.name, query("columns"));
      for (const row of table.rows) row.cells[heading.cellIndex].hidden = hidden;
    }
    const shown = (parts, noun) => `${parts.filter((part) => !part.hidden).length} of ${parts.length} ${noun}`;
    const status = [query("rows") && shown(rows, "rows"), query("columns") && shown(columns, "scenario columns")];
    if (query("columns")) status.push("ranks and means still cover every scenario");
    section.querySelector("[role=status]").textContent = status.filter(Boolean).join(" · ");
  }

  async function copyCommand(button) {
    const command = button.parentElement.querySelector("pre");
    getSelection().selectAllChildren(command);
    try {
      await navigator.clipboard.writeText(command.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }

  // Many systems hide scroll bars, and a table that is cut between two columns looks whole.
  function pointSideways(box) {
    const hint = Object.assign(document.createElement("p"), { className: "sideways", ariaHidden: "true", hidden: true });
    hint.textContent = "Scroll sideways for more columns →";
    box.after(hint);
    const observer = new ResizeObserver(() => requestAnimationFrame(() => (hint.hidden = box.scrollWidth <= box.clientWidth + 1)));
    for (const element of [box, box.firstElementChild]) observer.observe(element);
  }

  document.addEventListener("DOMContentLoaded", () => {
    document.querySelectorAll(".sortable table").forEach(makeSortable);
    document.querySelectorAll(".table").forEach(pointSideways);
  });
  document.addEventListener("input", ({ target }) => target.dataset.filter && filter(target.closest("section")));
  document.addEventListener("click", ({ target }) => {
    if (target.closest(".theme")) switchTheme();
    if (target.matches(".command button")) copyCommand(target);
    for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  });
  document.addEventListener("keydown", ({ key }) => {
    const menu = document.querySelector(".menu[open]");
    if (key !== "Escape" || !menu) return;
    menu.open = false;
    menu.querySelector("summary").focus();
  });
})();
