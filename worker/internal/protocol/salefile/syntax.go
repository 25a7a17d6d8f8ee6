package salefile

import (
	"bytes"
	"fmt"
	"regexp"
)

// syntaxErrorCauses match lines that make the parser fail, often at a later line and with an unrelated message.
var syntaxErrorCauses = []struct {
	linePattern *regexp.Regexp
	hint        string
}{
	{regexp.MustCompile(`(?m)^[ \t]*//.*`), "remove the comment: JSON has none, and YAML's start with #"},
	{regexp.MustCompile(`(?m)^[ -]*(?:\w+:)?[\x{a0}\x{3000}].*`), "replace the non-ASCII space with an ordinary one"},
	{regexp.MustCompile(`(?m)^[^#"'\n]*\{[^#"'}\n]* #.*\}`), `put the text in quotes, because " #" starts a comment`},
	{
		regexp.MustCompile(`(?m)^[ -]*(?:title|description|name|draw_beacon): +(?:[*@%]|[^\s"'#][^#\n]*: ).*`),
		`put the text in quotes, because it contains ": " or starts with *, @ or %`,
	},
}

// explainSyntaxError returns the likely cause to append to a syntax error, or "" if no line matches one.
func explainSyntaxError(text []byte) string {
	for _, cause := range syntaxErrorCauses {
		if line := cause.linePattern.Find(text); line != nil {
			return fmt.Sprintf("; in %.80q, %s", bytes.Trim(line, " \t\r"), cause.hint)
		}
	}
	return ""
}
