#pragma once

inline const char *fromHeader() { return "header-1"; }
const char *sema();
const char *codegen();
const char *table();
