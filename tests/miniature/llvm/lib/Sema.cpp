#include "Core.h"

const char *sema() { return "sema-1"; }
