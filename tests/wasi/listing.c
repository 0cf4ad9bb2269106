// Lists a folder that has more entries than one call gives, and makes two files for each entry:
// one whose name sorts before all others, and one whose name sorts right after the entry's.
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void make(const char *format, const char *name) {
  char path[300];
  snprintf(path, sizeof path, format, name);
  close(open(path, O_WRONLY | O_CREAT));
}

int main(void) {
  mkdir("crowd", 0777);
  for (int i = 0; i < 300; i++) {
    char number[4];
    sprintf(number, "%03d", i);
    make("crowd/file with a long name, number %s", number);
  }
  DIR *folder = opendir("crowd");
  for (struct dirent *entry; (entry = readdir(folder));) {
    if (entry->d_name[0] == '.') continue;
    puts(entry->d_name);
    make("crowd/a copy of %s", entry->d_name);
    make("crowd/%s.bak", entry->d_name);
  }
}
