#include "Core.h"

const char *codegen() { return fromHeader(); }
