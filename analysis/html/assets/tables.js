"use strict";

// Numbers stay exact: times can be beyond 2^53.
function sortKey(cell) {
  if (cell.classList.contains("absent")) return null;
  const value = cell.dataset.value;
  if (value === undefined) return cell.textContent;
  return /^-?\d+$/.test(value) ? BigInt(value) : Number(value);
}

const collator = new Intl.Collator("en", { numeric: true });

function compareKeys(left, right) {
  if (typeof left === "string") return collator.compare(left, right);
  return (left > right) - (left < right);
}

// The first click gives the largest numbers first, or text from A. Absent values stay last.
function sortBy(table, heading) {
  const was = heading.getAttribute("aria-sort");
  const ascends = was ? was === "descending" : heading.classList.contains("text");
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascends ? "ascending" : "descending");

  const body = table.tBodies[0];
  const rows = [...body.rows].map((row) => ({ row, key: sortKey(row.cells[heading.cellIndex]) }));
  rows.sort((left, right) =>
    left.key === null || right.key === null
      ? (left.key === null) - (right.key === null)
      : compareKeys(left.key, right.key) * (ascends ? 1 : -1),
  );
  body.replaceChildren(...rows.map(({ row }) => row));
}

for (const table of document.querySelectorAll("table")) {
  for (const heading of table.tHead.rows[0].cells)
    heading.addEventListener("click", () => sortBy(table, heading));
  for (const cell of table.querySelectorAll("td.share"))
    cell.style.setProperty("--share", cell.dataset.value);
  for (const cell of table.querySelectorAll("td.text"))
    if (cell.textContent.length > 30) cell.title = cell.textContent;
}
