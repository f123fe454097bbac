// One call of the function that -DNAME names, on the type that -DTYPE names.
#ifndef BUILTIN
TYPE NAME(TYPE);
#endif

TYPE wave(TYPE x) { return NAME(x); }
