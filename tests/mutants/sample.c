// Operators in the shapes that clang gives them. The output shows only some of the results.
#include <stdio.h>

struct tally { int sum; unsigned char last; const char *rest; };

static int is_digit(char c) { return c >= '0' && '9' >= c; }

static void add(struct tally *tally, int value) {
  tally->sum += value * 4 - 1;
  tally->last = value;
}

static const char *skip_spaces(const char *text) {
  while (*text && !is_digit(*text)) text++;
  return text;
}

static int read_all(struct tally *tally) {
  int count = 0;
  if (tally->rest == NULL) return -1;
  for (; count < 5; count++) {
    tally->rest = skip_spaces(tally->rest);
    if (*tally->rest == '\0' || tally->sum > 1000) break;
    add(tally, *tally->rest - '0');
    tally->rest = tally->rest + 1;
  }
  return count % 2 != 0 ? count : count / 2;
}

int main(int argc, char **argv) {
  struct tally tally = {0, 0, argv[argc - 1]};
  int count = read_all(&tally);
  double mean = tally.sum / (count + 0.5) - 1;
  unsigned flags = (tally.last << 2 | 1) ^ 8;
  printf("%d %d %d\n", count, mean > 10, flags >= 20);
}
