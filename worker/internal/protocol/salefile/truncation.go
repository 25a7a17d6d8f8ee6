package salefile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

var (
	// lineBreakPattern matches what the YAML parser counts as the end of a line.
	lineBreakPattern = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)
	// textCommentPattern matches a comment that may be part of the value before it: "#2", "#hashtag" after a single
	// space, and "# 2" with only punctuation or nothing after the number.
	textCommentPattern = regexp.MustCompile(`^(?: #[^\s#]|[ \t]+#\pN| # \pN+ ?(?:$|[:,–—-]))`)
	// tokenFieldPattern matches the paths of string fields whose values cannot contain a space.
	tokenFieldPattern = regexp.MustCompile(`(?:^|[._])(?:id|code|currency|price|off|url)$`)
)

// sourceLines is a YAML text, indexed as the parser's Line and Column are.
type sourceLines [][]rune

// findTruncations returns, for each unquoted mapping value, the adjacent text that YAML reads as a comment, an anchor
// or a tag but that the author may have meant as part of the value.
func findTruncations(text []byte, root *yaml.Node) map[*yaml.Node]string {
	if !bytes.ContainsAny(text, "#&!") {
		return nil
	}
	var lines sourceLines
	for _, line := range lineBreakPattern.Split(string(text), -1) {
		lines = append(lines, []rune(line))
	}
	nodes, aliasedNodes := []*yaml.Node{root}, map[*yaml.Node]bool{}
	for i := 0; i < len(nodes); i++ {
		nodes = append(nodes, nodes[i].Content...)
		aliasedNodes[nodes[i].Alias] = true
	}
	truncations := map[*yaml.Node]string{}
	for _, node := range nodes {
		if node.Kind != yaml.MappingNode {
			continue
		}
		for pair := range slices.Chunk(node.Content, 2) {
			key, value := pair[0], pair[1]
			if value.Kind != yaml.ScalarNode || value.Style&^yaml.TaggedStyle != 0 {
				continue
			}
			if droppedText := lines.findDroppedText(key, value, aliasedNodes[value]); droppedText != "" {
				truncations[value] = droppedText
			}
		}
	}
	return truncations
}

// maxExcerptRunes bounds the source text that is examined before and after a value.
const maxExcerptRunes = 80

// getExcerpt returns the text of a line from a position on. Both indexes start at 0.
func (s sourceLines) getExcerpt(line, column int) string {
	if line >= len(s) || column >= len(s[line]) {
		return ""
	}
	return string(s[line][column:min(len(s[line]), column+maxExcerptRunes)])
}

func (s sourceLines) findDroppedText(key, value *yaml.Node, isAliased bool) string {
	line, column := value.Line-1, value.Column-1
	prefix, _, _ := strings.Cut(s.getExcerpt(line, column), " ")
	isAnchor, isTag := strings.HasPrefix(prefix, "&"), strings.HasPrefix(prefix, "!")
	if (isAnchor && !isAliased) || (isTag && !strings.HasPrefix(prefix, "!!str")) {
		return prefix
	}
	content := value.Value
	if isAnchor || isTag {
		content = prefix + content
	}
	line, column = s.skipContent(line, column, content)
	suffix := s.getExcerpt(line, column)
	if textCommentPattern.MatchString(suffix) {
		return strings.TrimSpace(suffix)
	}
	// A line that is indented more than the key would continue the value, if it did not start with #.
	nextLine := s.getExcerpt(line+1, 0)
	continuation := strings.TrimLeft(nextLine, " ")
	if suffix == "" && len(nextLine)-len(continuation) >= key.Column && textCommentPattern.MatchString(" "+continuation) {
		return continuation
	}
	return ""
}

// skipContent returns the position after content. White space is not compared, because YAML folds line breaks.
func (s sourceLines) skipContent(line, column int, content string) (endLine, endColumn int) {
	remainingRunes := utf8.RuneCountInString(strings.Join(strings.Fields(content), ""))
	for remainingRunes > 0 && line < len(s) {
		if column >= len(s[line]) {
			line, column = line+1, 0
			continue
		}
		if !unicode.IsSpace(s[line][column]) {
			remainingRunes--
		}
		column++
	}
	return line, column
}
