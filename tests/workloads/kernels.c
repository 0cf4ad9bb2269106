// Kernels to time. A benchmark edits one of the knobs below to make the new build.

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT(name) __attribute__((export_name(#name))) uint32_t name

// Changes every value, and no decision.
static __attribute__((noinline)) uint32_t salt(uint32_t rounds) { return rounds % 2 + 101; }
// Changes the data that decisions are made on.
static __attribute__((noinline)) uint32_t seed(uint32_t rounds) { return rounds + 202; }
// Makes a difference that is soon divided away.
static __attribute__((noinline)) uint32_t early(volatile uint32_t rounds) { return rounds + 303; }
// Runs once, at the end.
static __attribute__((noinline)) uint32_t late(uint32_t sum) { return sum + 404; }
EXPORT(unused)(uint32_t value) { return value + 505; }

static uint32_t next(uint32_t *state) {
  *state ^= *state << 13;
  *state ^= *state >> 17;
  *state ^= *state << 5;
  return *state;
}

static char *write_expression(char *out, uint32_t *state, uint32_t shift, int depth) {
  if (depth == 0 || next(state) % 8 == 0) {
    for (uint32_t digits = 1 + next(state) % 4; digits > 0; digits--)
      *out++ = '0' + (next(state) % 100 + shift) % 10;
    return out;
  }
  *out++ = '(';
  out = write_expression(out, state, shift, depth - 1);
  *out++ = ' ';
  *out++ = "+-*"[next(state) % 3];
  *out++ = ' ';
  out = write_expression(out, state, shift, depth - 1);
  *out++ = ')';
  return out;
}

static uint32_t read_expression(const char **cursor) {
  uint32_t value = 0;
  if (**cursor != '(') {
    while (**cursor >= '0' && **cursor <= '9')
      value = value * 10 + (*(*cursor)++ - '0');
    return value;
  }
  ++*cursor;
  value = read_expression(cursor);
  char operator = (*cursor)[1];
  *cursor += 3;
  uint32_t right = read_expression(cursor);
  ++*cursor;
  return operator == '+' ? value + right : operator == '-' ? value - right : value * right;
}

EXPORT(parse)(uint32_t rounds) {
  static char text[1 << 14];
  uint32_t state = seed(rounds), shift = salt(rounds), sum = early(rounds) / 1000000;
  for (uint32_t round = 0; round < rounds; round++) {
    *write_expression(text, &state, shift, 9) = 0;
    for (int pass = 0; pass < 4; pass++) {
      const char *cursor = text;
      sum = sum * 31 + read_expression(&cursor) + strlen(text);
    }
  }
  return late(sum);
}

static void merge_sort(uint32_t *items, uint32_t *spare, int count) {
  if (count < 2)
    return;
  int half = count / 2, left = 0, right = half, out = 0;
  merge_sort(items, spare, half);
  merge_sort(items + half, spare, count - half);
  while (left < half && right < count)
    spare[out++] = items[left] <= items[right] ? items[left++] : items[right++];
  while (left < half)
    spare[out++] = items[left++];
  for (int index = 0; index < out; index++)
    items[index] = spare[index];
}

EXPORT(sort)(uint32_t rounds) {
  enum { COUNT = 1000 };
  uint32_t state = seed(rounds), shift = salt(rounds), hash = early(rounds) / 1000000;
  uint32_t *items = malloc(2 * COUNT * sizeof *items);
  for (uint32_t round = 0; round < rounds; round++) {
    for (int index = 0; index < COUNT; index++)
      items[index] = next(&state) / 2 + shift;
    merge_sort(items, items + COUNT, COUNT);
    for (int index = 0; index < COUNT; index++)
      hash = (hash ^ items[index]) * 16777619;
  }
  free(items);
  return late(hash);
}

typedef struct {
  double x, y, speed_x, speed_y;
} Body;

EXPORT(floats)(uint32_t rounds) {
  enum { COUNT = 48 };
  Body bodies[COUNT];
  uint32_t state = seed(rounds), sum = early(rounds) / 1000000;
  double offset = salt(rounds) / 1024.0, energy = 0;
  for (int index = 0; index < COUNT; index++)
    bodies[index] = (Body){next(&state) % 100 + offset, next(&state) % 100 + offset, offset, 0};
  for (uint32_t round = 0; round < rounds; round++) {
    for (Body *body = bodies; body < bodies + COUNT; body++) {
      for (Body *other = bodies; other < bodies + COUNT; other++) {
        double dx = other->x - body->x, dy = other->y - body->y;
        double distance = sqrt(dx * dx + dy * dy + 1);
        if (distance < 50.5) {
          body->speed_x += dx / (distance * distance * distance);
          body->speed_y += dy / (distance * distance * distance);
        }
        energy += body->x / distance;
      }
    }
  }
  return late(sum + (uint32_t)fmod(energy + bodies[0].speed_x + bodies[0].speed_y, 1e9));
}

// In the rest, nearly every branch and address depends on the data, so both the salt and the seed
// part the paths from start to end.

EXPORT(lookup)(uint32_t rounds) {
  enum { SLOTS = 1024, KEYS = 700 };
  static uint32_t table[SLOTS];
  uint32_t state = seed(rounds), shift = salt(rounds), probes = early(rounds) / 1000000;
  for (uint32_t round = 0; round < rounds; round++) {
    memset(table, 0, sizeof table);
    for (int count = 0; count < 2 * KEYS; count++) {
      uint32_t key = 1 + (next(&state) + shift) % 5000, slot = key * 2654435761u >> 22;
      while (table[slot] != 0 && table[slot] != key) {
        slot = (slot + 1) % SLOTS;
        probes++;
      }
      if (count < KEYS)
        table[slot] = key;
      else if (table[slot] == key)
        probes += key;
    }
  }
  return late(probes);
}

EXPORT(compress)(uint32_t rounds) {
  enum { LENGTH = 600, WINDOW = 24 };
  uint8_t text[LENGTH];
  uint32_t state = seed(rounds), shift = salt(rounds), hash = early(rounds) / 1000000;
  for (uint32_t round = 0; round < rounds; round++) {
    for (int index = 0; index < LENGTH; index++)
      text[index] = (next(&state) % 97 + shift) % 7 / 3;
    for (int at = WINDOW; at < LENGTH;) {
      int longest = 0, distance = 0;
      for (int back = 1; back <= WINDOW; back++) {
        int length = 0;
        while (at + length < LENGTH && text[at + length] == text[at + length - back])
          length++;
        if (length > longest) {
          longest = length;
          distance = back;
        }
      }
      hash = hash * 31 + (longest > 2 ? distance * 256 + longest : text[at]);
      at += longest > 2 ? longest : 1;
    }
  }
  return late(hash);
}

EXPORT(machine)(uint32_t rounds) {
  enum { LENGTH = 256, STEPS = 4000 };
  uint8_t program[LENGTH];
  uint32_t state = seed(rounds), cells[8] = {salt(rounds), early(rounds) / 1000000};
  for (uint32_t round = 0; round < rounds; round++) {
    for (int index = 0; index < LENGTH; index++)
      program[index] = next(&state);
    for (uint32_t step = 0, at = 0; step < STEPS; step++) {
      uint32_t instruction = program[at++ % LENGTH], *cell = &cells[instruction >> 5];
      switch (instruction % 6) {
      case 0: cells[0] += *cell + step; break;
      case 1: *cell ^= cells[0] >> 3; break;
      case 2: *cell = *cell * 33 + 1; break;
      case 3: if (*cell & 8) at += instruction; break;
      case 4: if (*cell < cells[0]) *cell = cells[0] - at; break;
      default: cells[0] = cells[0] << 5 | cells[0] >> 27;
      }
    }
  }
  return late(cells[0]);
}
