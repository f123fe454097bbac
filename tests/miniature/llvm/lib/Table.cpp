#include "Core.h"

const char *table() {
  return
#include "Table.inc"
      ;
}
