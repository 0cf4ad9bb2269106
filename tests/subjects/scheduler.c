// A process scheduler with three priority queues and a pool of memory pages.
// Usage: scheduler [QUANTUM] < COMMANDS, with one command a line.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEVELS = 3, PAGES = 64, LONGEST_TICK = 50, STARVING = 24 };

struct job {
  int id;
  int level;
  int work;
  int pages;
  int waited;
  int arrived;
  struct job *next;
};

struct queue {
  struct job *head;
  struct job *tail;
  int length;
};

static struct queue ready[LEVELS];
static struct queue blocked;
static struct queue admission;
static int quantum = 4;
static int free_pages = PAGES;
static int now;
static int next_id = 1;
static int finished;
static int total_turnaround;
static int long_jobs;
static int rejected_lines;

static void push(struct queue *queue, struct job *job) {
  job->next = NULL;
  if (queue->tail)
    queue->tail->next = job;
  else
    queue->head = job;
  queue->tail = job;
  queue->length++;
}

static struct job *take(struct queue *queue, int position) {
  struct job *before = NULL;
  struct job *job = queue->head;
  for (; job && position > 0; position--) {
    before = job;
    job = job->next;
  }
  if (!job)
    return NULL;
  if (before)
    before->next = job->next;
  else
    queue->head = job->next;
  if (queue->tail == job)
    queue->tail = before;
  queue->length--;
  return job;
}

static int clamp(int value, int low, int high) {
  if (value < low)
    return low;
  return value > high ? high : value;
}

static int position_at(const struct queue *queue, int percent) {
  int position = queue->length * clamp(percent, 0, 100) / 100;
  return position < queue->length ? position : queue->length - 1;
}

static struct queue *most_urgent(void) {
  for (int level = LEVELS - 1; level >= 0; level--)
    if (ready[level].length > 0)
      return &ready[level];
  return NULL;
}

static void admit(void) {
  while (admission.head && admission.head->pages <= free_pages) {
    struct job *job = take(&admission, 0);
    free_pages -= job->pages;
    push(&ready[job->level], job);
  }
}

static void submit(int level, int work, int pages) {
  struct job *job = calloc(1, sizeof *job);
  job->id = next_id++;
  job->level = clamp(level, 0, LEVELS - 1);
  job->work = clamp(work, 1, 100);
  job->pages = clamp(pages, 1, PAGES);
  job->arrived = now;
  if (work > 10)
    long_jobs++;
  push(&admission, job);
  admit();
}

static void release(struct job *job) {
  free_pages += job->pages;
  free(job);
  admit();
}

static void complete(struct job *job) {
  printf("done %d\n", job->id);
  finished++;
  total_turnaround += now - job->arrived;
  release(job);
}

static void promote(int level, int position) {
  struct job *job = take(&ready[level], position);
  if (!job)
    return;
  job->level = level + 1;
  job->waited = 0;
  push(&ready[job->level], job);
}

static void age(int elapsed) {
  for (int level = LEVELS - 2; level >= 0; level--) {
    for (struct job *job = ready[level].head; job; job = job->next)
      job->waited += elapsed;
    if (ready[level].head && ready[level].head->waited >= STARVING)
      promote(level, 0);
  }
}

static int run_slice(int budget) {
  struct queue *queue = most_urgent();
  if (!queue) {
    now += budget;
    return budget;
  }
  struct job *job = take(queue, 0);
  int slice = job->level == 0 ? quantum * 2 : quantum;
  int used = clamp(job->work, 1, slice < budget ? slice : budget);
  now += used;
  job->work -= used;
  job->waited = 0;
  age(used);
  if (job->work == 0) {
    complete(job);
    return used;
  }
  if (used == slice && job->level > 0)
    job->level--;
  push(&ready[job->level], job);
  return used;
}

static void tick(int time) {
  int budget = clamp(time, 1, LONGEST_TICK);
  while (budget > 0)
    budget -= run_slice(budget);
}

static void block(void) {
  struct queue *queue = most_urgent();
  if (queue)
    push(&blocked, take(queue, 0));
}

static void wake(int percent) {
  struct job *job = take(&blocked, position_at(&blocked, percent));
  if (!job)
    return;
  if (job->work < 3)
    job->level = LEVELS - 1;
  push(&ready[job->level], job);
}

static void cancel(int id) {
  struct queue *queues[] = {&ready[0], &ready[1], &ready[2], &blocked, &admission};
  for (int index = 0; index < 5; index++) {
    int position = 0;
    for (struct job *job = queues[index]->head; job; job = job->next, position++) {
      if (job->id != id)
        continue;
      take(queues[index], position);
      if (queues[index] == &admission)
        job->pages = 0;
      printf("cancelled %d\n", id);
      release(job);
      return;
    }
  }
}

static void report(void) {
  int load = 0;
  for (int level = 0; level < LEVELS; level++)
    load += ready[level].length;
  const char *state = load > 4 ? "busy" : "calm";
  printf("%s, %s\n", state, long_jobs * 2 > next_id ? "batch" : "interactive");
  if (finished > 0)
    printf("turnaround %d\n", total_turnaround / finished);
}

static void obey(const char *line) {
  char verb[16];
  int a = 0, b = 0, c = 1;
  if (sscanf(line, "%15s %6d %6d %6d", verb, &a, &b, &c) < 1)
    return;
  if (strcmp(verb, "new") == 0)
    submit(a, b, c);
  else if (strcmp(verb, "tick") == 0)
    tick(a);
  else if (strcmp(verb, "block") == 0)
    block();
  else if (strcmp(verb, "wake") == 0)
    wake(a);
  else if (strcmp(verb, "boost") == 0 && a >= 0 && a < LEVELS - 1)
    promote(a, position_at(&ready[a], b));
  else if (strcmp(verb, "cancel") == 0)
    cancel(a);
  else if (strcmp(verb, "report") == 0)
    report();
  else
    rejected_lines++;
}

int main(int argc, char **argv) {
  char line[80];
  if (argc > 1)
    quantum = clamp(atoi(argv[1]), 1, 16);
  while (fgets(line, sizeof line, stdin))
    obey(line);
  printf("%d finished\n", finished);
  return rejected_lines > 0;
}
