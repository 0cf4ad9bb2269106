// Each argument prints one thing that an edit can change in a way that looks like a rebuild's noise.
#include <stdio.h>

static const char padding[] = "PADDING";
struct box { int id, width, height; };
struct box shared;
int cells[6];
int stored_size = 900001;
int stored_count = 900002;

static int one(void) { return 1; }
static int two(void) { return 2; }
static int three(void) { return 3; }
static int spare(void) { return 4; }

#define OPAQUE __attribute__((noinline))
OPAQUE int call(int (*volatile function)(void)) { return function(); }
OPAQUE void show(int number) { printf("%d\n", number); }
OPAQUE void show_box(const struct box *box) { printf("%d by %d\n", box->width, box->height); }
OPAQUE void show_file(const char *path, int number) { printf("%s %d\n", path, number); }

OPAQUE void show_cells(const int *first) {
  for (int index = 0; index < 6; index++) show(first[index]);
}

OPAQUE void local_fields(int seed) {
  struct box box;
  box.id = 1;
  box.width = seed; box.height = 480; if (box.width > box.height) return;
  show_box(&box);
}

OPAQUE void local_elements(int seed) {
  int row[6] = {0};
  row[1] = seed; row[4] = 7; if (row[1] == row[4]) return;
  show_cells(row);
}

int main(int count, char **args) {
  switch (args[1][0]) {
    case 'p': return puts(padding + count) < 0;
    case 'f': return call(one) + call(two) + call(three) < 0;
    case 'a': show(900003); break;
    case 'b': show(stored_size); break;
    case 'c': show(900004); break;
    case 'd': show(stored_count); break;
    case 'e': local_fields(count); break;
    case 'g': local_elements(count); break;
    case 'h': shared.width = count; shared.height = 9; show_box(&shared); break;
    case 'i': cells[2] = count; cells[3] = 9; show_cells(cells); break;
    case 'j': show_file("lib/noise.c", 80); break;
    case 'k': puts("noise.c:8080"); break;
    case 'l': show(53); break;
  }
  return 0;
}
