// Works out a week's pay in cents.
// Usage: payroll < WEEK, where WEEK is the hourly rate, the children, then each shift's start and minutes.
#include <stdio.h>

static long night_minutes(int start, int minutes) {
  long night = 0;
  for (int quarter = 0; quarter < minutes / 15; quarter++) {
    int hour = (start + quarter / 4) % 24;
    if (hour >= 22 || hour < 6)
      night += 15;
  }
  return night;
}

static long tax(long gross, int children) {
  long allowance = 21000 + 3500 * (children > 3 ? 3 : children);
  long taxable = gross - allowance;
  if (taxable <= 0)
    return 0;
  long due = taxable * 200 / 1000;
  if (taxable > 70000)
    due += (taxable - 70000) / 5;
  return due / 100 * 100;
}

int main(void) {
  int rate, children, start, minutes, shifts = 0;
  if (scanf("%5d %2d", &rate, &children) != 2)
    return 2;
  long worked = 0, night = 0;
  while (shifts < 9 && scanf("%2d %3d", &start, &minutes) == 2) {
    if (minutes > 360)
      minutes -= 30;
    worked += minutes;
    night += night_minutes(start, minutes);
    shifts++;
  }
  long overtime = worked > 2400 ? worked - 2400 : 0;
  long gross = (worked * 100 + overtime * 50 + night * 25) / 60 * rate / 100;
  long pension = gross * 45 / 1000;
  if (pension > 4000)
    pension = 4000;
  long net = gross - pension - tax(gross - pension, children);
  printf("net %ld\n", (net + 50) / 100);
  if (shifts > 5 && worked > 2880)
    puts("over the limit");
  return 0;
}
