for (const heading of document.querySelectorAll("#kernels th")) heading.addEventListener("click", () => {
  const body = heading.closest("table").tBodies[0], sign = heading.ariaSort === "descending" ? 1 : -1;
  const cell = (row) => row.cells[heading.cellIndex];
  const order = (one, other) => one.dataset.loss - other.dataset.loss || one.title.localeCompare(other.title);
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  for (const row of [...body.rows].sort((one, other) => sign * order(cell(one), cell(other)))) body.append(row);
});
