// Fits a line to readings, smooths them, and forecasts the next.
// Usage: trend < READINGS
#include <math.h>
#include <stdio.h>

enum { MOST = 40 };

struct line {
  double slope, offset, fit;
};

static double mean(const double *values, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++)
    sum += values[i];
  return sum / count;
}

static struct line fit(const double *values, int count) {
  double middle = (count - 1) / 2.0, level = mean(values, count);
  double xx = 0, xy = 0, yy = 0;
  for (int i = 0; i < count; i++) {
    xx += (i - middle) * (i - middle);
    xy += (i - middle) * (values[i] - level);
    yy += (values[i] - level) * (values[i] - level);
  }
  double slope = xy / xx;
  return (struct line){slope, level - slope * middle, xy * xy / (xx * yy + 1e-9)};
}

static double smoothed(const double *values, int count) {
  double level = values[0];
  for (int i = 1; i < count; i++)
    level += 0.3 * (values[i] - level);
  return level;
}

static int outliers(const double *values, int count, struct line line) {
  double squares = 0;
  for (int i = 0; i < count; i++) {
    double miss = values[i] - line.offset - line.slope * i;
    squares += miss * miss;
  }
  double limit = 1.8 * sqrt(squares / (count - 2));
  int found = 0;
  for (int i = 0; i < count; i++)
    found += fabs(values[i] - line.offset - line.slope * i) > limit;
  return found;
}

int main(void) {
  double values[MOST];
  int count = 0;
  while (count < MOST && scanf("%lf", &values[count]) == 1)
    count++;
  if (count < 3)
    return 2;
  struct line line = fit(values, count);
  double weight = line.fit > 0.5 ? line.fit : 0.5 * line.fit;
  double next = weight * (line.offset + line.slope * count) + (1 - weight) * smoothed(values, count);
  printf("slope %.2f, fit %d%%\n", line.slope, (int)(100 * line.fit + 0.5));
  printf("next %.1f, %d outliers\n", next, outliers(values, count, line));
  return 0;
}
