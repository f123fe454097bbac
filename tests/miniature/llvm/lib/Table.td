table-1
