// Tests a table of counts for independence, and describes its rows.
// Usage: statistics [DIGITS] < TABLE, where TABLE is the numbers of rows and columns, then the counts.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_SIDE = 6, LARGEST_COUNT = 9999, ITERATIONS = 200 };

struct table {
  int rows;
  int columns;
  int counts[LARGEST_SIDE][LARGEST_SIDE];
  int row_sums[LARGEST_SIDE];
  int column_sums[LARGEST_SIDE];
  int total;
};

static const double tolerance = 1e-9;
static int digits = 2;

static int read_table(struct table *table) {
  if (scanf("%6d %6d", &table->rows, &table->columns) != 2)
    return 0;
  if (table->rows < 2 || table->rows > LARGEST_SIDE)
    return 0;
  if (table->columns < 2 || table->columns > LARGEST_SIDE)
    return 0;
  for (int row = 0; row < table->rows; row++) {
    for (int column = 0; column < table->columns; column++) {
      int count;
      if (scanf("%6d", &count) != 1 || count < 0 || count > LARGEST_COUNT)
        return 0;
      table->counts[row][column] = count;
      table->row_sums[row] += count;
      table->column_sums[column] += count;
      table->total += count;
    }
  }
  return table->total > 0;
}

// Stirling's series, after shifting a small argument up to where the series is accurate.
static double log_gamma(double x) {
  double shift = 0;
  while (x < 7) {
    shift += log(x);
    x += 1;
  }
  double correction = 1 / (12 * x) - 1 / (360 * x * x * x);
  return (x - 0.5) * log(x) - x + 0.918938533204673 + correction - shift;
}

static double lower_tail(double a, double x) {
  double term = 1 / a;
  double sum = term;
  for (int n = 1; n < ITERATIONS && term > sum * tolerance; n++) {
    term *= x / (a + n);
    sum += term;
  }
  return sum * exp(a * log(x) - x - log_gamma(a));
}

// A continued fraction, evaluated from its far end.
static double upper_tail(double a, double x) {
  double rest = 0;
  for (int n = 24; n >= 1; n--)
    rest = n * (a - n) / (x + 2 * n + 1 - a + rest);
  return exp(a * log(x) - x - log_gamma(a)) / (x + 1 - a + rest);
}

static double significance(double statistic, int freedom) {
  double a = freedom / 2.0;
  double x = statistic / 2;
  if (freedom < 1 || x <= 0)
    return 1;
  return x < a + 1 ? 1 - lower_tail(a, x) : upper_tail(a, x);
}

static int count_filled(const int *sums, int count) {
  int filled = 0;
  for (int index = 0; index < count; index++)
    if (sums[index] > 0)
      filled++;
  return filled;
}

static double expected(const struct table *table, int row, int column) {
  return (double)table->row_sums[row] * table->column_sums[column] / table->total;
}

static double chi_square(const struct table *table, int freedom) {
  double sum = 0;
  int corrects = freedom == 1 && table->total < 40;
  for (int row = 0; row < table->rows; row++) {
    for (int column = 0; column < table->columns; column++) {
      double mean = expected(table, row, column);
      if (mean == 0)
        continue;
      double gap = fabs(table->counts[row][column] - mean);
      if (corrects)
        gap = gap > 0.5 ? gap - 0.5 : 0;
      sum += gap * gap / mean;
    }
  }
  return sum;
}

static int is_sparse(const struct table *table) {
  int thin = 0;
  for (int row = 0; row < table->rows; row++)
    for (int column = 0; column < table->columns; column++)
      if (expected(table, row, column) < 5)
        thin++;
  return thin * 5 > table->rows * table->columns;
}

static void sort(int *values, int count) {
  for (int next = 1; next < count; next++) {
    int value = values[next];
    int slot = next;
    for (; slot > 0 && values[slot - 1] > value; slot--)
      values[slot] = values[slot - 1];
    values[slot] = value;
  }
}

static int median(const int *values, int count) {
  int sorted[LARGEST_SIDE];
  for (int index = 0; index < count; index++)
    sorted[index] = values[index];
  sort(sorted, count);
  if (count % 2 == 1)
    return sorted[count / 2];
  return (sorted[count / 2 - 1] + sorted[count / 2]) / 2;
}

static int count_outliers(const int *values, int count) {
  int middle = median(values, count);
  int outliers = 0;
  for (int index = 0; index < count; index++)
    if (abs(values[index] - middle) > 2 * middle + 8)
      outliers++;
  return outliers;
}

static int common_factor(int a, int b) {
  while (b != 0) {
    int rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

static void describe_rows(const struct table *table) {
  for (int row = 0; row < table->rows; row++) {
    const int *counts = table->counts[row];
    int factor = 0;
    for (int column = 0; column < table->columns; column++)
      factor = common_factor(factor, counts[column]);
    if (factor > 9)
      printf("row %d looks rounded\n", row + 1);
    if (count_outliers(counts, table->columns) > 0)
      printf("row %d has an outlier\n", row + 1);
  }
}

static const char *strength(const struct table *table, double statistic) {
  int side = table->rows < table->columns ? table->rows : table->columns;
  double association = sqrt(statistic / table->total / (side - 1));
  if (association < 0.1)
    return "negligible";
  if (association < 0.3)
    return "weak";
  return association < 0.5 ? "moderate" : "strong";
}

static void test_independence(const struct table *table) {
  int rows = count_filled(table->row_sums, table->rows);
  int columns = count_filled(table->column_sums, table->columns);
  int freedom = (rows - 1) * (columns - 1);
  double statistic = chi_square(table, freedom);
  double p = significance(statistic, freedom);
  printf("p = %.*f\n", digits, p);
  if (p < 0.05)
    printf("dependent: %s\n", strength(table, statistic));
  if (is_sparse(table))
    puts("too few counts to be sure");
}

int main(int argc, char **argv) {
  static struct table table;
  if (argc > 1)
    digits = atoi(argv[1]);
  if (digits < 1 || digits > 6) {
    fputs("digits must be from 1 to 6\n", stderr);
    return 2;
  }
  if (!read_table(&table)) {
    fputs("bad table\n", stderr);
    return 1;
  }
  test_independence(&table);
  describe_rows(&table);
  return 0;
}
