// Works on files and folders, and prints what comes of it.
package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

func main() {
	fmt.Println(os.Args, os.Getenv("GREETING"))
	fmt.Println(io.Copy(os.Stderr, os.Stdin))

	text, err := os.ReadFile("input.txt")
	fmt.Println(string(text), err)
	fmt.Println(os.MkdirAll("out/deep/er", 0o777), os.WriteFile("out/deep/copy.txt", text, 0o666))
	log, err := os.OpenFile("notes/a.txt", os.O_APPEND|os.O_WRONLY, 0)
	fmt.Fprintln(log, "appended", err)
	fmt.Println(log.Close(), log.Close())
	fmt.Println(os.Truncate("notes/b.txt", 2), os.Rename("notes", "out/notes"))
	fmt.Println(os.Remove("out"), os.Remove("missing"), os.Mkdir("out", 0o777))
	fmt.Println(os.Symlink("out/deep", "short"))
	fmt.Println(filepath.EvalSymlinks("short/copy.txt"))
	for i := range 200 {
		os.WriteFile(fmt.Sprint("empty/a file with a long name, number ", i), nil, 0o666)
	}
	fmt.Println(os.RemoveAll("empty"))
	filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		fmt.Println(path, entry.Type(), err)
		return nil
	})

	woken := make(chan int)
	for _, delay := range []int{400, 1} {
		go func() {
			time.Sleep(time.Duration(delay) * time.Millisecond)
			woken <- delay
		}()
	}
	fmt.Println(<-woken, <-woken)
	os.Exit(3)
}
