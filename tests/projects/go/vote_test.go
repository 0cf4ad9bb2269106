package vote

import (
	"fmt"
	"testing"
)

var adult, child = 40, 7

func TestAdultsMayVote(t *testing.T) {
	if !MayVote(adult) {
		t.Fatal("turned away")
	}
}

func TestNothing(t *testing.T) {}

func ExampleMayVote() {
	fmt.Println(MayVote(child))
	// Output: false
}
