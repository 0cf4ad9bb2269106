package vote

func MayVote(age int) bool {
	return age > 18
}
