// Prints what each file operation gives, with the error where it fails.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>
#include <wasi/api.h>

#define TRY(call) report(#call, (errno = 0, (long long)(call)))

static char buffer[256];
static struct stat status;

static long long report(const char *call, long long result) {
  printf("%s = %lld%s%s\n", call, result, result < 0 ? ", " : "", result < 0 ? strerror(errno) : "");
  return result;
}

static void list(const char *path) {
  struct dirent **entries;
  int count = TRY(scandir(path, &entries, NULL, alphasort));
  for (int i = 0; i < count; i++) printf("  %s %d\n", entries[i]->d_name, entries[i]->d_type);
}

static void streams(void) {
  TRY(read(0, buffer, 3));
  TRY(write(0, "x", 1));
  TRY(read(1, buffer, 1));
  TRY(lseek(0, 0, SEEK_CUR));
  TRY(pread(0, buffer, 1, 0));
  TRY(pwrite(1, "x", 1, 0));
  TRY(isatty(1));
  TRY(fstat(1, &status) + status.st_mode + status.st_size);
  TRY(fcntl(0, F_GETFL));
  TRY(fcntl(1, F_GETFL));
  TRY(fcntl(1, F_SETFL, O_NONBLOCK));
  TRY(fsync(1));
  TRY(ftruncate(1, 0));
  TRY(close(99));
  TRY(__wasi_sock_shutdown(1, 1));
  while (fgets(buffer, sizeof buffer, stdin)) fputs(buffer, stderr);
}

static void contents(void) {
  int fd = TRY(open("made.txt", O_RDWR | O_CREAT | O_EXCL));
  TRY(write(fd, "hello world", 11));
  TRY(lseek(fd, -5, SEEK_END));
  TRY(read(fd, buffer, sizeof buffer));
  TRY(read(fd, buffer, sizeof buffer));
  TRY(lseek(fd, -50, SEEK_CUR));
  TRY(lseek(fd, 20, SEEK_SET));
  TRY(write(fd, "", 0));
  TRY(fstat(fd, &status) + status.st_size);
  TRY(write(fd, "far", 3));
  TRY(pwrite(fd, "J", 1, 0));
  TRY(pread(fd, buffer, 4, 21));
  TRY(pread(fd, buffer, 4, 500));
  TRY(ftruncate(fd, 22));
  TRY(lseek(fd, 0, SEEK_CUR));
  TRY(fcntl(fd, F_SETFL, O_APPEND));
  TRY(fcntl(fd, F_GETFL));
  TRY(lseek(fd, 0, SEEK_SET));
  TRY(write(fd, "!", 1));
  TRY(lseek(fd, 0, SEEK_CUR));
  TRY(pwrite(fd, "?", 1, 0));
  TRY(lseek(fd, 0, SEEK_CUR));
  TRY(fsync(fd));
  TRY(posix_fadvise(fd, 0, 0, POSIX_FADV_NORMAL));
  TRY(futimens(fd, (struct timespec[]){{10, 1}, {20, 2}}));
  TRY(fstat(fd, &status) + status.st_mtim.tv_sec + status.st_atim.tv_nsec);
  TRY(poll(&(struct pollfd){fd, POLLIN | POLLOUT}, 1, 1000));
  TRY(close(fd));
  TRY(close(fd));

  fd = TRY(open("notes/a.txt", O_RDONLY));
  TRY(write(fd, "x", 1));
  TRY(ftruncate(fd, 0));
  TRY(unlink("notes/a.txt"));
  TRY(read(fd, buffer, sizeof buffer));
  TRY(fstat(fd, &status) + status.st_nlink);
  int other = TRY(open("notes/b.txt", O_WRONLY | O_TRUNC));
  TRY(read(other, buffer, 1));
  TRY(__wasi_fd_renumber(other, fd));
  TRY(write(fd, "renumbered", 10));
  TRY(write(other, "x", 1));
  TRY(close(fd));
}

static void names(void) {
  TRY(open("missing", O_RDONLY));
  TRY(open("missing/new", O_WRONLY | O_CREAT));
  TRY(open("made.txt", O_WRONLY | O_CREAT | O_EXCL));
  TRY(open("made.txt/", O_RDONLY));
  TRY(open("made.txt/x", O_RDONLY));
  TRY(open("made.txt", O_RDONLY | O_DIRECTORY));
  TRY(open("notes", O_WRONLY));
  TRY(open("../outside", O_RDONLY));
  TRY(open("notes/../../outside", O_WRONLY | O_CREAT));
  TRY(open("/etc/passwd", O_RDONLY));
  TRY(stat("./notes/.././made.txt", &status) + status.st_size);
  TRY(mkdir("notes", 0777));
  TRY(mkdir("a/b", 0777));
  TRY(mkdir("a/", 0777));
  TRY(mkdir("a/b", 0777));
  TRY(mkdir("made.txt/c", 0777));
  TRY(rmdir("a"));
  TRY(rmdir("made.txt"));
  TRY(unlink("a"));
  TRY(rename("a", "a/b/c"));
  TRY(rename("a", "notes"));
  TRY(rename("a", "made.txt"));
  TRY(rename("made.txt", "a"));
  TRY(rename("missing", "x"));
  TRY(rename("a", "a"));
  TRY(rename("a", "empty"));
  TRY(rename("input.txt", "empty/b/moved.txt"));
  TRY(link("made.txt", "hard"));
  TRY(link("made.txt", "hard"));
  TRY(link("notes", "hard-folder"));
  TRY(stat("hard", &status) + status.st_nlink);
  TRY(symlink("empty/b", "soft"));
  TRY(symlink("loop", "loop"));
  TRY(symlink("../..", "notes/up"));
  TRY(symlink("/etc", "absolute"));
  TRY(symlink("later.txt", "dangling"));
  TRY(readlink("soft", buffer, sizeof buffer));
  TRY(readlink("soft", buffer, 2));
  TRY(readlink("hard", buffer, sizeof buffer));
  TRY(stat("soft/moved.txt", &status) + status.st_size);
  TRY(stat("soft/../b", &status) + S_ISDIR(status.st_mode));
  TRY(lstat("soft", &status) + S_ISLNK(status.st_mode) + status.st_size);
  TRY(open("soft", O_RDONLY | O_NOFOLLOW));
  TRY(open("loop", O_RDONLY));
  TRY(open("notes/up/outside", O_WRONLY | O_CREAT));
  TRY(mkdir("dangling/", 0777));
  TRY(mkdir("vacant", 0777));
  TRY(symlink("vacant", "to-vacant"));
  TRY(rename("to-vacant/", "moved"));
  // These two fail with Linux's error here, and with others under wasmtime.
  TRY(rmdir("to-vacant/") < 0);
  TRY(unlink("to-vacant/") < 0);
  TRY(stat("to-vacant/", &status) + S_ISDIR(status.st_mode));
  TRY(close(open("dangling", O_WRONLY | O_CREAT)));

  int folder = open("notes", O_RDONLY | O_DIRECTORY);
  TRY(read(folder, buffer, 1));
  TRY(lseek(folder, 0, SEEK_SET));
  TRY(close(openat(folder, "c.txt", O_WRONLY | O_CREAT)));
  TRY(openat(folder, "../made.txt", O_RDONLY));
  list("notes");
  list("/");
  list("made.txt");
}

// More entries than one call lists.
static void crowd(void) {
  mkdir("crowd", 0777);
  for (int i = 0; i < 300; i++) {
    sprintf(buffer, "crowd/a file with a long name, number %d", i);
    close(open(buffer, O_WRONLY | O_CREAT));
  }
  struct dirent **entries;
  int count = TRY(scandir("crowd", &entries, NULL, alphasort));
  for (int i = 0; i < count; i++) {
    sprintf(buffer, "crowd/%s", entries[i]->d_name);
    unlink(buffer);
  }
  TRY(rmdir("crowd"));
}

static void waiting(void) {
  struct timespec before, after;
  clock_gettime(CLOCK_MONOTONIC, &before);
  TRY(usleep(20000));
  clock_gettime(CLOCK_MONOTONIC, &after);
  TRY((after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec >= 20000000);
  TRY(time(NULL) > 900000000);
  TRY(getentropy(buffer, 32) + (memcmp(buffer, buffer + 16, 16) != 0));
}

int main(int count, char **args) {
  for (int i = 0; i < count; i++) puts(args[i]);
  puts(getenv("GREETING"));
  streams();
  contents();
  names();
  crowd();
  waiting();
  return 3;
}
