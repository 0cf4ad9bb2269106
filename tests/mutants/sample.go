// Operators in the shapes that Go gives them. The tests are weak on purpose.

func Adult_(age int) bool {
	return age >= 18
}

func Price_(grams int, km int) int {
	detour := km*3 - 7
	if detour < 2 && grams != 5 {
		return grams + 40
	}
	return detour
}

func Count_(text string, limit int) int {
	count := 0
	for i := 0; i < len(text); i++ {
		if text[i] == 'a' {
			count += 2
		}
		if count > limit {
			break
		}
	}
	return count
}

func Title_(name string, known map[string]bool) string {
	if name == "" {
		return "nobody"
	}
	if !known[name] {
		return "stranger"
	}
	if name == "root" {
		return "admin"
	}
	return name
}

func TestAll_(t *testing.T) {
	if !Adult_(40) || Adult_(3) || Price_(10, 1) != 50 || Price_(10, 9) < 5 || Count_("banana", 9) != 6 {
		t.Fail()
	}
	if Title_("", nil) != "nobody" || Title_("ada", map[string]bool{"ada": true}) != "ada" {
		t.Fail()
	}
}
