// Scores the words that it is given.
package main

import (
	"fmt"
	"os"
	"strings"
)

//go:noinline
func score(word string) int {
	total := 0
	for _, letter := range word {
		if strings.ContainsRune("aeiou", letter) {
			total += 3
		}
	}
	return total
}

//go:noinline
func bonus(length int) int {
	if length > 6 {
		return 50
	}
	return 0
}

func main() {
	for _, word := range os.Args[1:] {
		fmt.Println("word", word, score(word)+bonus(len(word)))
	}
}
