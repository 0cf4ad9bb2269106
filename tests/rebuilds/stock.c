// Keeps a stock of goods. Each line of input is a command, a name and a number.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct item { char name[16]; int count, price; };

static struct item items[32];
int item_count;
int sold;
int refused;
static int history[8];
static int vat = 20;
static const int discounts[] = {0, 0, 2, 3, 5, 8, 13, 21};
static const char *const levels[] = {"empty", "low", "enough", "plenty"};

__attribute__((noinline)) static struct item *find(const char *name) {
  for (int index = 0; index < item_count; index++)
    if (strcmp(items[index].name, name) == 0) return &items[index];
  assert(item_count < 32);
  struct item *item = &items[item_count++];
  strncpy(item->name, name, sizeof item->name - 1);
  return item;
}

__attribute__((noinline)) static int cost(int price, int count) {
  int discount = discounts[count < 7 ? count : 7];
  int net = price * count * (100 - discount) / 100;
  return net + net * vat / 100;
}

static void buy(struct item *item, int count) {
  item->count += count;
  history[1] += count;
}

static void sell(struct item *item, int count) {
  if (count > item->count) {
    refused++;
    puts("not in stock");
    return;
  }
  item->count -= count;
  sold += count;
  printf("%s: %d\n", item->name, cost(item->price, count));
}

static void price(struct item *item, int amount) {
  item->price = amount;
}

static void show(struct item *item, int width) {
  int level = item->count > 30 ? 3 : (item->count + 14) / 15;
  printf("%*s %s\n", width, item->name, levels[level]);
}

struct command { const char *name; void (*run)(struct item *, int); };
struct command commands[] = {{"buy", buy}, {"sell", sell}, {"price", price}, {"show", show}, {0}};

int main(void) {
  char command[16], name[16];
  int number;
  while (scanf("%15s %15s %d", command, name, &number) == 3) {
    for (int index = 0; commands[index].name; index++)
      if (strcmp(commands[index].name, command) == 0) commands[index].run(find(name), number);
    history[number & 7]++;
  }
  printf("sold %d, refused %d\n", sold, refused);
  for (int index = 0; index < 8; index++) printf("%d ", history[index]);
  puts("in all");
  return 0;
}
