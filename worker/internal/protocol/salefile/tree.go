package salefile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const nullTag = "!!null"

// decodeText returns the content of a file as UTF-8 without a byte order mark.
func decodeText(rawBytes []byte) ([]byte, error) {
	if len(rawBytes) > MaxBytes {
		return nil, fmt.Errorf("is larger than %d MiB", MaxBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), rawBytes)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("is not UTF-8 text; save it as UTF-8")
	}
	return text, nil
}

// parseTree keeps every scalar as it was written, so that 129.10 never passes through a float.
func parseTree(text []byte) (*yaml.Node, error) {
	// YAML parsers reject some valid JSON, such as an emoji written as a surrogate pair of \u escapes.
	if json.Valid(text) {
		tree := jsonTree{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
		tree.UseNumber()
		return tree.parseNode()
	}
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("is empty")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("is neither JSON nor YAML: %w%s", err, cmp.Or(explainSyntaxError(text), quoteLine(text, err)))
		case document.Content[0].Tag == nullTag:
		case root != nil:
			return nil, fmt.Errorf("has a second document at line %d; give each its own file", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

var lineNumberPattern = regexp.MustCompile(`line (\d+)`)

// quoteLine returns the line that err refers to, escaped because the cause is often a tab or a no-break space.
func quoteLine(text []byte, err error) string {
	match, lines := lineNumberPattern.FindStringSubmatch(err.Error()), bytes.Split(text, []byte("\n"))
	if match == nil {
		return ""
	}
	number, _ := strconv.Atoi(match[1])
	if number < 1 || number > len(lines) {
		return ""
	}
	return fmt.Sprintf("; the line is %.80q", lines[number-1])
}

// jsonTree converts JSON to the node tree that the YAML parser produces.
type jsonTree struct {
	*json.Decoder
	text          []byte
	line          int
	scannedOffset int64
}

func (t *jsonTree) parseNode() (*yaml.Node, error) {
	token, err := t.Token()
	if err != nil {
		return nil, err
	}
	t.line += bytes.Count(t.text[t.scannedOffset:t.InputOffset()], []byte("\n"))
	t.scannedOffset = t.InputOffset()
	node := &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Line: t.line}
	switch token {
	case json.Delim('{'):
		node.Kind = yaml.MappingNode
	case json.Delim('['):
		node.Kind = yaml.SequenceNode
	case nil:
		node.Tag, node.Value = nullTag, "null"
		return node, nil
	default:
		node.Value = fmt.Sprint(token)
		return node, nil
	}
	for t.More() {
		child, err := t.parseNode()
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err = t.Token()
	return node, err
}

// isEmptyValue reports whether node is a YAML value that was left out, as opposed to an explicit null.
func isEmptyValue(node *yaml.Node) bool { return node.Tag == nullTag && node.Value == "" }
