// Turns the first word of a file into a string literal.
#include <cstdio>

int main(int, char **argv) {
  char word[100];
  if (std::fscanf(std::fopen(argv[1], "r"), "%99s", word) != 1)
    return 1;
  std::fprintf(std::fopen(argv[2], "w"), "\"%s\"\n", word);
}
