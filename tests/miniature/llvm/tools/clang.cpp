// Prints a word from each kind of input, so that a stale build shows.
#include "Core.h"
#include <cassert>
#include <cstdio>

int main() {
  assert(sema()[0] == 's');
  std::printf("%s %s %s\n", sema(), codegen(), table());
}
