#include <stdlib.h>
#include <string.h>

#define EXPORT(name) __attribute__((export_name(#name))) name
#define IMPORT(name) __attribute__((import_module("env"), import_name(#name))) name

int IMPORT(visit)(const char *item);
void IMPORT(fill_randomly)(unsigned char *bytes, int count);

static int total;

void *EXPORT(allocate)(int size) { return malloc(size); }

void EXPORT(buy)(int price) {
  total += price;
}

int EXPORT(spent)(void) { return total; }

int EXPORT(is_dear)(int price) {
  return price > 100;
}

int EXPORT(tax)(int price) {
  return price / 5;
}

int EXPORT(share)(int price, int people) {
  if (people < 1) __builtin_trap();
  return price / (people ? people : 1);
}

char *EXPORT(label)(const char *item) {
  char *text = malloc(strlen(item) + 16);
  strcpy(text, item);
  text[0] -= 32;
  return text;
}

char *EXPORT(copy)(const char *item) {
  return strdup(item);
}

int EXPORT(visit_all)(void) { return visit("tea") + visit("jam"); }

int EXPORT(lucky_number)(void) {
  unsigned char bytes[2];
  fill_randomly(bytes, 2);
  return bytes[0] << 8 | bytes[1];
}
