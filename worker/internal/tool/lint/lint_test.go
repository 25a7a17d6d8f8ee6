package lint

import (
	"go/parser"
	"go/token"
	"testing"
)

func TestOnlyDeclarationsAreAllowedInHeaders(t *testing.T) {
	for statement, expectedCount := range map[string]int{
		"if err := f(); err != nil {}": 0, "if ok {}": 0, "switch x := f(); x {}": 0,
		"if err = f(); err != nil {}": 1, "if n++; n > 1 {}": 1, "switch f(); {}": 1, "if ok {} else if f(); ok {}": 1,
	} {
		file, err := parser.ParseFile(token.NewFileSet(), "", "package p; func _() {"+statement+"}", 0)
		if err != nil {
			t.Fatal(err)
		}
		if count := len(findHeaderMutations(file)); count != expectedCount {
			t.Errorf("%s: expected %d findings, got %d", statement, expectedCount, count)
		}
	}
}
